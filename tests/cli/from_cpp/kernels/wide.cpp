// has: ap_wide256
#include <ap_int.h>

typedef ap_uint<256> word_t;

extern "C" void wide(const word_t *in, word_t *out, long *small, unsigned char at) {
    word_t a = in[0], b = in[1], packed = 0;
    for (int i = 0; i < 8; i++) {
#pragma HLS unroll
        ap_uint<32> lane = a.range(32 * i + 31, 32 * i);
        packed.range(32 * i + 31, 32 * i) = lane + 1;
    }
    out[0] = packed;
    out[1] = (a + b) ^ (a >> at) ^ ~(b << at);
    ap_int<100> c = a, d = b.range(150, 90);
    out[2] = c * d - c;
    packed(at % 100 + 120, at % 100) = c;
    packed(70, 60) = -3;
    packed[at] = 1;
    out[3] = packed;
    small[0] = a.range(at % 64 + 50, at % 64 + 10) + a[at] + a.range(3, 80).to_long();
    small[1] = (c < d) + 2 * (a == b) + 4 * (a.or_reduce() ? 1 : 0);
    small[2] = c / (d | 1) + c % (d | 1);
}
