/* The parts of hls_math.h that are not those of <cmath>. For fixed-point numbers, only the exact functions are here. */
#ifndef __HLSPORT_HLS_MATH_H
#define __HLSPORT_HLS_MATH_H
#include <ap_fixed.h>

namespace hls {
// Where this is visible, AMD's overloads are.
struct __amds;

// Unlike those of `std`, these give the second number unless the first wins.
template <class T> T max(T a, T b) { return a > b ? a : b; }
template <class T> T min(T a, T b) { return a < b ? a : b; }
inline float absf(float x) { return fabsf(x); }

// The least number has no opposite, and gives zero.
template <class T> T __magnitude(T x) {
    T opposite = -x;
    return x >= 0 ? x : opposite < 0 ? T(0) : opposite;
}

template <ap_q_mode Mode, class T> T __whole(T x) {
    static_assert(T::iwidth > 0 && T::iwidth <= T::width, "hlsport rounds only numbers whose point is among their bits");
    return ap_fixed<T::iwidth + 2, T::iwidth + 2, Mode>(x);
}

// The nearest root, found a bit at a time. That of a negative number is zero.
template <int Integer, int Fraction> ap_ufixed<Integer + Fraction, Integer> __root(ap_fixed<Integer + Fraction, Integer> x) {
    static_assert(Integer > 0 && Integer <= 33 && Fraction >= 0 && Fraction <= 32 && (Integer > 5 || Fraction > 4),
                  "hlsport does not know the bits that AMD's `sqrt` gives in this format");
    const int half_bits = (Integer + 2 * Fraction + 1) / 2;
    typedef ap_uint<2 * half_bits + 1> Square;
    Square rest = x < 0 ? Square(0) : Square(Square(x.range()) << Fraction), root = 0;
    for (int step = 1; step <= half_bits; step++) {
        Square bit = Square(1) << (2 * (half_bits - step)), trial = root + bit;
        root >>= 1;
        if (rest >= trial) rest -= trial, root += bit;
    }
    ap_ufixed<Integer + Fraction, Integer> nearest = 0;
    nearest.range() = Square(rest > root ? Square(root + 1) : root);
    return nearest;
}

#define __HLSPORT_ORDERED(head, T, magnitude)           \
    head T abs(T x) { return magnitude; }               \
    head T fabs(T x) { return magnitude; }              \
    head T fmax(T a, T b) { return a > b ? a : b; }     \
    head T fmin(T a, T b) { return a < b ? a : b; }
#define __HLSPORT_ROUNDED(head, T, down, up, inwards, nearest) \
    head T floor(T x) { return down; }                         \
    head T ceil(T x) { return up; }                            \
    head T trunc(T x) { return inwards; }                      \
    head T round(T x) { return nearest; }
#define __HLSPORT_FIXED template <int W, int I>
#define __HLSPORT_SIGNED ap_fixed<W, I>
#define __HLSPORT_UNSIGNED ap_ufixed<W, I>
#define __HLSPORT_CEILING -__whole<AP_TRN>(-x)

__HLSPORT_ORDERED(__HLSPORT_FIXED, __HLSPORT_SIGNED, __magnitude(x))
__HLSPORT_ORDERED(__HLSPORT_FIXED, __HLSPORT_UNSIGNED, x)
__HLSPORT_ORDERED(template <int W>, ap_int<W>, __magnitude(x))
__HLSPORT_ORDERED(template <int W>, ap_uint<W>, x)
// AMD rounds the magnitude, so the least number comes out as zero.
__HLSPORT_ROUNDED(__HLSPORT_FIXED, __HLSPORT_SIGNED, __whole<AP_TRN>(x), __HLSPORT_CEILING, __whole<AP_TRN_ZERO>(x),
                  W > I && __magnitude(x) == 0 ? __HLSPORT_SIGNED(0) : __whole<AP_RND_INF>(x))
__HLSPORT_ROUNDED(__HLSPORT_FIXED, __HLSPORT_UNSIGNED, __whole<AP_TRN>(x), __HLSPORT_CEILING, __whole<AP_TRN>(x),
                  __whole<AP_RND>(x))
__HLSPORT_ROUNDED(template <int W>, ap_int<W>, x, x, x, x)
__HLSPORT_ROUNDED(template <int W>, ap_uint<W>, x, x, x, x)

template <int W, int I> ap_fixed<W, I> sqrt(ap_fixed<W, I> x) {
    // AMD takes these from a table that has no negative numbers.
    assert(W > I || W > 13 || x >= 0);
    return __root<I, W - I>(x);
}
template <int W, int I> ap_ufixed<W, I> sqrt(ap_ufixed<W, I> x) { return __root<I + 1, W - I>(x); }
template <int W> ap_int<W> sqrt(ap_int<W> x) { return sqrt(ap_fixed<W, W>(x)); }
template <int W> ap_uint<W> sqrt(ap_uint<W> x) { return __root<W + 1, 0>(x); }

inline void sincosf(float x, float *sine, float *cosine) { *sine = sinf(x), *cosine = cosf(x); }
inline void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
inline void sincos(double x, double *sine, double *cosine) { *sine = ::sin(x), *cosine = ::cos(x); }
}
#endif
