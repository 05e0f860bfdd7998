// has: for (i = 0; i < count; i++)
#include <hls_stream.h>

static void weigh(const int *in, const int table[8], const int taps[2], int *out, int count) {
#pragma HLS dataflow
    hls::stream<int> given, scaled;
    int i;
    for (i = 0; i < count; i++) given << (in[i] & 255) * taps[0];
    for (i = 0; i < count; i++) scaled << (given.read() ^ table[i % 8]);
    for (i = 0; i < count; i++) out[i] = scaled.read() / taps[1];
}

// One process uses the array that is filled first, and two use the constant one.
extern "C" void k(const int *in, const int *keys, int *out, int count) {
    const int taps[2] = {3, 5};
    int table[8];
    for (int i = 0; i < 8; i++) table[i] = keys[i];
    weigh(in, table, taps, out, count);
}
