// has: typedef int __attribute__((__ap_int(40))) int40_t;
// has: uint9_t window[4]
// has: ushort copied[2]
#include <ap_fixed.h>
#include <string.h>

struct Tap { ap_int<6> weight; ap_uint<1> is_on; };
static ap_uint<9> doubled(ap_uint<9> x) { return x + x; }
static void raise(ap_uint<9> &x) { x += 300; }

extern "C" void filter(const int *in, long *out) {
    ap_uint<9> window[4];
    ap_int<40> sum = 0;
    Tap tap = {in[4], in[5]};
    for (ap_uint<3> i = 0; i < 4; i++) window[i] = in[i];
    raise(window[1]);
    for (int i = 0; i < 4; i++) sum += window[i] * window[3 - i] * tap.weight * 100000;
    out[0] = sum;
    out[1] = doubled(window[0]) * doubled(window[2]) - (window[3] = tap.weight) * 511;
    out[2] = (tap.is_on ? window[0] : window[1]) << 3;
    out[3] = window[2]++ + sizeof(Tap);
    ap_fixed<12, 4> ratio = ap_fixed<20, 12>(tap.weight) / 3;
    out[4] = (ratio * ratio * 64).to_int();
    ap_uint<11> copied[2];
    memset(copied, 0, sizeof copied);
    copied[1] = in[6];
    out[5] = copied[0] - copied[1];
}
