// lacks: ap_uint<
// has: typedef int5_t small_t;
// has: global const ushort *restrict in
#include <ap_int.h>

typedef ap_int<5> small_t;
static const small_t table[3] = {-3, 7, 20};

extern "C" void narrow(const ap_uint<12> *in, ap_int<20> *out, long *whole, ap_uint<3> count, int n) {
    ap_uint<12> a = in[0];
    small_t b = in[1];
    ap_uint<64> big = whole[0];
    ap_uint<32> half = big >> 17;
    out[0] = a * b - table[count % 3];
    out[1] = (a << count) + (b >> count) + (a << b) + (~a) + (-b);
    out[2] = (a, b);
    out[3] = (a.range(3, 0), b[2], a.range(8, 11));
    a.range(7, 4) = b;
    a[11] = n & 2;
    b += a;
    out[4] = a++;
    out[5] = --b;
    out[6] = a / (count + 1) + b % (count + 2);
    out[7] = a.xor_reduce() + a.range(2, 0).and_reduce() * 2 + a.countLeadingZeros() * 4;
    whole[1] = big + n;
    whole[2] = (big * half) >> 40;
    whole[3] = (half < n) + 2 * (big > b) + 4 * (b < a);
    whole[4] = half + half;
    ap_int<16> parts;
    parts(7, 0) = a;
    parts(15, 8) = n;
    whole[5] = parts;
    (parts(3, 0), b, a[2], half) = big;
    whole[7] = parts + b * 3 + a + half;
    int later = (a++, a + 1);
    whole[8] = later;
    whole[6] = a.to_int() * 0.5f;
}
