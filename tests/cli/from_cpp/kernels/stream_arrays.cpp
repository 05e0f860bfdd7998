// has: __attribute__((autorun))
#include <hls_stream.h>

static void deal(hls::stream<int> &in, hls::stream<int> (&hands)[2]) {
    for (int i = 0, turn = 0; i < 40; i++, turn ^= 1) hands[turn].write(in.read());
}

static void collect(hls::stream<int> (&hands)[2], hls::stream<int> &out) {
    for (int i = 0, turn = 0; i < 40; i++, turn ^= 1) out.write(hands[turn].read() + turn);
}

// No subscript leads to `in` or `out`, so each stays open at one end.
extern "C" void stream_arrays(hls::stream<int> &in, hls::stream<int> &out) {
#pragma HLS interface ap_ctrl_none port=return
#pragma HLS dataflow
    hls::stream<int> hands[2];
    deal(in, hands);
    collect(hands, out);
}
