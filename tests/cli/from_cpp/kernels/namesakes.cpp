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
