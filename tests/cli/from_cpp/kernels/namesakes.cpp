// has: in_3
#include <hls_stream.h>

extern "C" void halve(hls::stream<int> &in, hls::stream<int> &out, int count) {
    for (int i = 0; i < count; i++) out.write(in.read() / 2);
}

extern "C" void in_stages(hls::stream<short> &in, hls::stream<int> &out, int count) {
#pragma HLS dataflow
    hls::stream<int> thirds;
    for (int i = 0; i < count; i++) thirds.write(in.read() / 3);
    for (int i = 0; i < count; i++) out.write(thirds.read() + 1);
}

extern "C" void add(hls::stream<int> pair[2], int *sum) { *sum = pair[0].read() / 2 + pair[1].read() / 2; }
extern "C" void subtract(hls::stream<int> pair[2], int *gap) { *gap = pair[0].read() / 2 - pair[1].read() / 2; }
