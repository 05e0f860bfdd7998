// has: write_channel_intel(rows, row.held);
#include <hls_streamofblocks.h>

typedef int Row[4];

static void fill(const int *in, hls::stream_of_blocks<Row> &rows, int count) {
    for (int i = 0; i < count; i++) {
        hls::write_lock<Row> row(rows);
        for (int j = 0; j < 4; j++) row[3 - j] = in[4 * i + j];
    }
}

static void drain(hls::stream_of_blocks<Row> &rows, int *out, int count) {
    for (int i = 0; i < count; i++) {
        hls::read_lock<Row> row(rows);
        for (int j = 0; j < 4; j++) out[4 * i + j] = row[j] ^ j;
    }
}

extern "C" void mirror(const int *in, int *out, int count) {
#pragma HLS dataflow
    hls::stream_of_blocks<Row, 3> rows;
    fill(in, rows, count);
    drain(rows, out, count);
}
