/* Some code takes a defined BIG_ENDIAN for the machine's order, so only the headers that bring it in glibc do so here. */
#ifndef __HLSPORT_ENDIAN_H
#define __HLSPORT_ENDIAN_H
#include <stdint.h>

#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define BYTE_ORDER __BYTE_ORDER
#endif
