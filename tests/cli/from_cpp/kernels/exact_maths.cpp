// lacks: native_recip
#include <hls_math.h>
#include <hls_video.h>
#include <utils/x_hls_utils.h>

extern "C" void exact_maths(const ap_fixed<16, 6> *in, const float *real, ap_fixed<16, 6> *out, float *reals) {
    out[0] = hls::abs(in[0]), out[1] = hls::floor(in[1]), out[2] = hls::round(in[2]), out[3] = hls::sqrt(in[3]);
    fp_struct<float> fields(real[0]);
    fields.sign = !fields.sign;
    reals[0] = hls::recip(reg(real[1])), reals[1] = fields.to_float();
}
