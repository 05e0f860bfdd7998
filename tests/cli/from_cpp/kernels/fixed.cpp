// has: /* 0.3 */
#include <ap_fixed.h>

typedef ap_fixed<16, 6> sample_t;
typedef ap_fixed<10, 4, AP_RND_CONV, AP_SAT> result_t;
static const ap_fixed<8, 2, AP_RND> gains[2] = {0.3, -1.26};

extern "C" void fixed(const sample_t *in, result_t *out, float *real, int *whole) {
    ap_fixed<24, 10> sum = 0;
    for (int i = 0; i < 2; i++) sum += in[i] * gains[i];
    out[0] = sum;
    out[1] = real[0];
    out[2] = in[2] / (ap_ufixed<6, 3>(in[3]) + 1);
    out[3] = ap_fixed<8, 4, AP_RND_INF>(in[0]) - ap_ufixed<6, 2, AP_TRN_ZERO, AP_SAT>(in[1]);
    sample_t wrapped = real[0];
    ++wrapped;
    real[1] = wrapped >> 2;
    whole[0] = in[0].to_int() + (in[1] < in[2]) + (in[3] > 1);
}
