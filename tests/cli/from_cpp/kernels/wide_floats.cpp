// has: K[2] = {{{0x
#include <ap_fixed.h>

const ap_int<72> K[2] = {-1, ap_int<72>(5) << 64};
const ap_uint<128> key("0x0123456789abcdef0123456789abcdef", 16);
const ap_fixed<72, 8> half_more = 1.5;

extern "C" void wide_floats(const double *in, const long *words, double *out, int *counts) {
    ap_fixed<64, 32> sum = in[0];
    ap_fixed<100, 60> far = in[1] * 1024;
    ap_fixed<32, 16> y = in[2];
    out[0] = sum, out[1] = far * half_more, out[2] = (float)(y * y + y), out[3] = y * y - y > 0.5;
    ap_uint<100> number = (ap_uint<100>(words[0]) << (words[1] & 63)) ^ K[words[2] & 1];
    counts[0] = number.countLeadingZeros(), counts[1] = key >> (words[3] & 127);
    out[4] = number.to_double(), out[5] = y++, out[6] = y;
}
