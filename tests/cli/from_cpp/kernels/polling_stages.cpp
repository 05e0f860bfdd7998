// has: __attribute__((autorun))
#include <hls_stream.h>

static void halve(hls::stream<int> &from, hls::stream<int> &to) {
    if (!from.empty()) to.write(from.read() / 2);
}

extern "C" void polling_stages(hls::stream<int> &in, hls::stream<int> &out) {
#pragma HLS interface ap_ctrl_none port=return
#pragma HLS dataflow
    static hls::stream<int> halves;
    halve(in, halves);
    halve(halves, out);
}
