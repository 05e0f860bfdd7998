// has: ctz_uint(
#include <ap_fixed.h>

template <ap_q_mode Mode> static void narrow(const ap_int<128> &bits, ap_int<128> *out) {
    ap_fixed<AP_MIN(104, 128), 10> exact;
    exact.range() = bits;
    ap_ufixed<64, 63> halves;
    halves.range() = bits;
    out[0] = ap_fixed<72, 8, Mode>(exact).range();
    out[1] = ap_ufixed<63, 63, Mode>(halves).range();
    out[2] = ap_fixed<102, 10, Mode>(exact).range();
}

extern "C" void round_all(const ap_int<128> *in, ap_int<128> *out) {
    narrow<AP_RND>(*in, out);
    narrow<AP_RND_CONV>(*in, out + 3);
    narrow<AP_RND_INF>(*in, out + 6);
    narrow<AP_TRN_ZERO>(*in, out + 9);
    out[12] = __builtin_ctz(in->to_uint() | 1024);
}
