// line 17: passes between two dataflow processes
#include <hls_stream.h>

static void first(int buffer[2], hls::stream<int> &out, int n) {
    buffer[0] = buffer[1] = n;
    out << n;
}

static void second(const int buffer[2], hls::stream<int> &in, int *out) { out[0] = buffer[1] ^ in.read(); }

extern "C" void both(int *out, int n) {
#pragma HLS dataflow
    int buffer[2];
#pragma HLS stream variable=buffer
    hls::stream<int> link;
    first(buffer, link, n);
    second(buffer, link, out);
}
