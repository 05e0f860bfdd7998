/* The two helpers of x_hls_utils.h that kernels use: a register, and the fields of a floating-point number. */
#ifndef __HLSPORT_X_HLS_UTILS_H
#define __HLSPORT_X_HLS_UTILS_H
#include <ap_fixed.h>

template <class T> T reg(T value) { return value; }

template <class Real> struct fp_struct;
#define __HLSPORT_FIELDS(Real, Word, width, significand)                                         \
    template <> struct fp_struct<Real> {                                                         \
        static const int BITS = width, SIG_BITS = significand, EXP_BITS = BITS - SIG_BITS - 1;   \
        static const int EXP_BIAS = (1 << (EXP_BITS - 1)) - 1, EXP_INFNAN = (1 << EXP_BITS) - 1; \
        union Pun { Real real; Word word; };                                                     \
        ap_uint<1> sign;                                                                         \
        ap_uint<EXP_BITS> exp;                                                                   \
        ap_uint<SIG_BITS> sig;                                                                   \
        fp_struct() {}                                                                           \
        fp_struct(ap_uint<BITS> bits) { split(bits); }                                           \
        fp_struct(Word bits) { split(bits); }                                                    \
        fp_struct(Real real) { Pun pun; pun.real = real; split(pun.word); }                      \
        void split(Word bits) { sign = bits >> (BITS - 1), exp = bits >> SIG_BITS, sig = bits; } \
        ap_uint<BITS> data() const { return (sign, exp, sig); }                                  \
        int expv() const { return exp - EXP_BIAS; }                                              \
        Real to_ieee() const { Pun pun; pun.word = data(); return pun.real; }                    \
        Real to_##Real() const { return to_ieee(); }                                             \
    };
__HLSPORT_FIELDS(half, uint16_t, 16, 10)
__HLSPORT_FIELDS(float, uint32_t, 32, 23)
__HLSPORT_FIELDS(double, uint64_t, 64, 52)
#endif
