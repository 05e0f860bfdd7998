// lacks: ap_of_double
#include <ap_fixed.h>
#include <complex>
#include <hls_vector.h>

const ap_fixed<16, 1> cosines[4] = {1.0, 0.7071, 0, -1.0};
const ap_int<10> scaled[2] = {0.707 * 256, -3.9};

extern "C" void mixed_numbers(const int *in, int *out) {
    ap_uint<12> raw = in[0];
    ap_fixed<12, 4> same = *reinterpret_cast<ap_fixed<12, 4> *>(&raw), copy = 0;
    copy.range() = same;
    out[0] = same * 1024;
    out[1] = copy != 0 ? int(3 / copy) : int(300 * cosines[in[1] & 3]);
    std::complex<ap_fixed<12, 4>> sum(copy, copy);
    sum = 0;
    sum += 1;
    out[3] = (same + sum).real() * 16 + sum.imag();
    hls::vector<int, 4> lanes = {1, 2, 3, in[2]};
    out[2] = lanes[in[3] & 3];
    out[4] = (same.range() << 16 | copy.range()) + scaled[in[4] & 1];
}
