// has: 46340
// lacks: sqrt(
#include <ap_fixed.h>

typedef ap_fixed<18, 2> sample;
typedef ap_fixed<40, 20> total;
const sample half_root = sqrt(0.5);

extern "C" void mix(const std::complex<sample> *in, std::complex<sample> *out, const total *sums, int *whole, total *near) {
    std::complex<sample> turned = in[0] * in[1];
    turned *= half_root;
    out[0] = turned;
    whole[0] = (int)(sums[0] * sums[1]);
    near[0] = ap_fixed<40, 20, AP_RND_CONV>(sums[0] * sums[1]);
}
