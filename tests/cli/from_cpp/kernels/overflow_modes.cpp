// has: ap_wrap_low_bits
#include <ap_fixed.h>

typedef ap_fixed<7, 2, AP_RND, AP_WRAP, 1> keeps_sign;
typedef ap_ufixed<8, 3, AP_TRN, AP_WRAP, 3> keeps_top;
typedef ap_fixed<6, 3, AP_RND_CONV, AP_SAT_ZERO> or_zero;

extern "C" void overflow_modes(const ap_fixed<12, 6> *in, const float *real, int *out) {
    out[0] = keeps_sign(in[0]).range();
    out[1] = keeps_top(in[1]).range();
    out[2] = or_zero(in[2]).range();
    out[3] = keeps_sign(real[0]).range();
    out[4] = keeps_top(real[1]).range();
    out[5] = or_zero(real[2]).range();
    out[6] = keeps_top(real[1] * 0x1p62f).range();
}
