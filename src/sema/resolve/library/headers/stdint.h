/* The types and limits of the C headers. Their functions need no declarations. */
#ifndef __HLSPORT_STDINT_H
#define __HLSPORT_STDINT_H
#define __GNUC_PREREQ(major, minor) (__GNUC__ > (major) || (__GNUC__ == (major) && __GNUC_MINOR__ >= (minor)))
#define __HLSPORT_INTEGER(type, name) typedef signed type name; typedef unsigned type u##name;
#define __HLSPORT_INTEGERS                                                                            \
    __HLSPORT_INTEGER(char, int8_t) __HLSPORT_INTEGER(short, int16_t) __HLSPORT_INTEGER(int, int32_t) \
    __HLSPORT_INTEGER(long, int64_t) __HLSPORT_INTEGER(long, intptr_t) __HLSPORT_INTEGER(long, intmax_t) \
    __HLSPORT_INTEGER(char, int_fast8_t) __HLSPORT_INTEGER(long, int_fast16_t)                        \
    __HLSPORT_INTEGER(long, int_fast32_t) __HLSPORT_INTEGER(long, int_fast64_t)                       \
    __HLSPORT_INTEGER(char, int_least8_t) __HLSPORT_INTEGER(short, int_least16_t)                     \
    __HLSPORT_INTEGER(int, int_least32_t) __HLSPORT_INTEGER(long, int_least64_t)                      \
    typedef unsigned long size_t; typedef long ptrdiff_t;

__HLSPORT_INTEGERS
typedef long ssize_t;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;

#ifdef __cplusplus
namespace std { __HLSPORT_INTEGERS struct __overloads; }
#define NULL nullptr
#else
#define NULL ((void *)0)
#define bool _Bool
#define true 1
#define false 0
#endif

#define offsetof(type, member) ((size_t)((char *)&((type *)0)->member - (char *)0))
#define stdout NULL
#define stderr NULL
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 0x7fffffff

#define CHAR_BIT 8
#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-INT32_MAX - 1)
#define INT32_MAX 0x7fffffff
#define UINT32_MAX 0xffffffffU
#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX 0x7fffffffffffffffL
#define UINT64_MAX 0xffffffffffffffffUL
#define CHAR_MIN INT8_MIN
#define CHAR_MAX INT8_MAX
#define SCHAR_MIN INT8_MIN
#define SCHAR_MAX INT8_MAX
#define UCHAR_MAX UINT8_MAX
#define SHRT_MIN INT16_MIN
#define SHRT_MAX INT16_MAX
#define USHRT_MAX UINT16_MAX
#define INT_MIN INT32_MIN
#define INT_MAX INT32_MAX
#define UINT_MAX UINT32_MAX
#define LONG_MIN INT64_MIN
#define LONG_MAX INT64_MAX
#define ULONG_MAX UINT64_MAX
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 0x7fffffffffffffffLL
#define ULLONG_MAX 0xffffffffffffffffULL
#define SIZE_MAX UINT64_MAX
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define __WORDSIZE 64
#define INT8_C(value) value
#define UINT8_C(value) value
#define INT16_C(value) value
#define UINT16_C(value) value
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##L
#define UINT64_C(value) value##UL
#endif
