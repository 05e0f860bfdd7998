// line 21: passes between two dataflow processes
#include <hls_stream.h>

static void fill(hls::stream<int> &in, int table[8]) {
    for (int i = 0; i < 8; i++) table[i] = in.read();
}

static void send(const int table[8], hls::stream<int> &out) {
    for (int i = 0; i < 8; i++) out << table[i];
}

static void add(const int table[8], hls::stream<int> &in, int *out) {
    for (int i = 0; i < 8; i++) out[i] = table[7 - i] + in.read();
}

extern "C" void both(hls::stream<int> &in, int *out) {
#pragma HLS dataflow
    int table[8];
    hls::stream<int> link;
    fill(in, table);
    send(table, link); add(table, link, out);
}
