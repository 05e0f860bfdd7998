// has: ap_reverse
#include <ap_int.h>

extern "C" void bit_values(const int *in, int *out) {
    ap_uint<16> a = in[0], b = in[1];
    out[0] = b(3, 0) = ap_uint<32>(in[2]);
    a[1] += 1;
    b(15, 8) |= ap_uint<8>(in[3]);
    out[1] = a, out[2] = b;
    switch (ap_int<4>(in[4])) {
    case -2: out[3] = 1; break;
    default: out[3] = 2; break;
    }
}
