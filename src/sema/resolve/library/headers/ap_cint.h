/* C's integers of any width, up to 32 bits and of 64. They compute as the plain integers that they are promoted to. */
#ifndef __HLSPORT_AP_CINT_H
#define __HLSPORT_AP_CINT_H
#include <stdint.h>

#define __HLSPORT_BITS(n) \
    typedef int __attribute__((bitwidth(n))) int##n; typedef unsigned __attribute__((bitwidth(n))) uint##n;
__HLSPORT_BITS(1) __HLSPORT_BITS(2) __HLSPORT_BITS(3) __HLSPORT_BITS(4) __HLSPORT_BITS(5) __HLSPORT_BITS(6)
__HLSPORT_BITS(7) __HLSPORT_BITS(8) __HLSPORT_BITS(9) __HLSPORT_BITS(10) __HLSPORT_BITS(11) __HLSPORT_BITS(12)
__HLSPORT_BITS(13) __HLSPORT_BITS(14) __HLSPORT_BITS(15) __HLSPORT_BITS(16) __HLSPORT_BITS(17) __HLSPORT_BITS(18)
__HLSPORT_BITS(19) __HLSPORT_BITS(20) __HLSPORT_BITS(21) __HLSPORT_BITS(22) __HLSPORT_BITS(23) __HLSPORT_BITS(24)
__HLSPORT_BITS(25) __HLSPORT_BITS(26) __HLSPORT_BITS(27) __HLSPORT_BITS(28) __HLSPORT_BITS(29) __HLSPORT_BITS(30)
__HLSPORT_BITS(31) __HLSPORT_BITS(32)
__HLSPORT_BITS(64)
#endif
