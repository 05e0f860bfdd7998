// has: global const int *in;
// has: write_channel_intel(sums,
#include <hls_stream.h>

template <class Action> static void repeat(int count, Action action) {
    for (int i = 0; i < count; i++) action(i);
}

extern "C" void weigh(const int *in, hls::stream<long long> &sums, int count, int bias) {
    const int weights[3] = {1, 2, 1};
    long long sum = 0;
    auto clipped = [](int x) { return x < 0 ? 0 : x & 255; };
    auto add = [&](int i) {
        // The weights repeat.
        sum += clipped(in[i]) * weights[i % 3];
        sums << sum;
    };
    repeat(count, add);
    [=, &sums] { sums.write(sum ^ bias); }();
}
