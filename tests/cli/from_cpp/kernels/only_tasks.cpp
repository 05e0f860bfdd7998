// has: __attribute__((autorun))
#include <hls_directio.h>
#include <hls_task.h>

void flip(hls::stream<int> &in, hls::stream<int> &out) { out.write(~in.read()); }
void mask(hls::stream<int> &in, hls::stream<int> &out, hls::ap_none<int> &bits) {
    const int value = in.read();
    out.write(value & bits.read());
}

void top(hls::stream<int> &in, hls::stream<int> &out, hls::ap_none<int> &bits) {
#pragma HLS interface s_axilite port=bits
    hls_thread_local hls::stream<int> flipped;
    hls_thread_local hls::task first(flip, in, flipped);
    hls_thread_local hls::task second(mask, flipped, out, bits);
}
