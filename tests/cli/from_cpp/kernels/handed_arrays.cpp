// has: kernel void transpose_load(
// lacks: kernel void transpose_drain(
#include <hls_stream.h>

static void load(const int *in, hls::stream<int> &out) {
    for (int i = 0; i < 16; i++) out << in[i];
}

static void fill(hls::stream<int> &in, int tile[4][4]) {
    for (int i = 0; i < 16; i++) tile[i / 4][i % 4] = in.read();
}

static void turn(const int tile[4][4], int turned[4][4]) {
    for (int i = 0; i < 16; i++) turned[i / 4][i % 4] = tile[i % 4][i / 4];
}

static void drain(const int turned[4][4], hls::stream<int> &out) {
    for (int i = 0; i < 16; i++) out << turned[i / 4][i % 4];
}

static void store(hls::stream<int> &in, int *out) {
    for (int i = 0; i < 16; i++) out[i] = in.read();
}

extern "C" void transpose(const int *in, int *out) {
#pragma HLS dataflow
    hls::stream<int> rows, columns;
    int tile[4][4], turned[4][4];
    load(in, rows);
    fill(rows, tile);
    turn(tile, turned);
    drain(turned, columns);
    store(columns, out);
}
