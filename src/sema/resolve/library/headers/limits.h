/* std::numeric_limits for the built-in types. */
#ifndef __HLSPORT_LIMITS_H
#define __HLSPORT_LIMITS_H
#include <cmath>

#define __HLSPORT_LIMITS(T, lowest_value, least, most, step, endless, precision) \
    template <> struct numeric_limits<T> {                                       \
        static constexpr bool is_signed = lowest_value < 0;                      \
        static constexpr bool is_integer = step == 0;                            \
        static constexpr int digits = precision;                                 \
        static constexpr T lowest() { return lowest_value; }                     \
        static constexpr T min() { return least; }                              \
        static constexpr T max() { return most; }                               \
        static constexpr T epsilon() { return step; }                            \
        static constexpr T infinity() { return endless; }                        \
    };
#define __HLSPORT_INTEGER_LIMITS(bits)                                                                 \
    __HLSPORT_LIMITS(int##bits##_t, INT##bits##_MIN, INT##bits##_MIN, INT##bits##_MAX, 0, 0, bits - 1) \
    __HLSPORT_LIMITS(uint##bits##_t, 0, 0, UINT##bits##_MAX, 0, 0, bits)

namespace std {
template <class T> struct numeric_limits {};
__HLSPORT_INTEGER_LIMITS(8) __HLSPORT_INTEGER_LIMITS(16) __HLSPORT_INTEGER_LIMITS(32) __HLSPORT_INTEGER_LIMITS(64)
__HLSPORT_LIMITS(char, CHAR_MIN, CHAR_MIN, CHAR_MAX, 0, 0, 7)
__HLSPORT_LIMITS(long long, LLONG_MIN, LLONG_MIN, LLONG_MAX, 0, 0, 63)
__HLSPORT_LIMITS(unsigned long long, 0, 0, ULLONG_MAX, 0, 0, 64)
__HLSPORT_LIMITS(float, -FLT_MAX, FLT_MIN, FLT_MAX, FLT_EPSILON, HUGE_VALF, FLT_MANT_DIG)
__HLSPORT_LIMITS(double, -DBL_MAX, DBL_MIN, DBL_MAX, DBL_EPSILON, HUGE_VAL, DBL_MANT_DIG)
}
#endif
