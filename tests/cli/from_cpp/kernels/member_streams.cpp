// has: channel int links_even __attribute__((depth(8)));
// warns: each on a queue of its own
#include <hls_stream.h>

struct Links {
    hls::stream<int, 8> even;
    hls::stream<short> parts[2];
    void send(int x) {
        even << (x & ~1);
        parts[0] << x;
        parts[1] << (x >> 16);
    }
};

struct Delay {
    hls::stream<int> held;
    int count;
    Delay() : held("held"), count(0) {}
    int pass(int x) {
        held << x;
        return count++ ? held.read() : 0;
    }
};

static void split(const int *in, Links &links, int count) {
    for (int i = 0; i < count; i++) links.send(in[i]);
}

static void join(Links &links, int *out, int count) {
    Delay delay;
    for (int i = 0; i < count; i++) {
        int low = links.parts[0].read(), high = links.parts[1].read();
        out[i] = delay.pass(links.even.read()) ^ low ^ high;
    }
    if (count > 0) out[0] = delay.held.read();
}

extern "C" void relay(const int *in, int *out, int count) {
#pragma HLS dataflow
    Links links;
    split(in, links, count);
    join(links, out, count);
}
