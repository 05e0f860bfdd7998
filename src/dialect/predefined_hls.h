/* The macros that Vitis HLS defines when it synthesises C or C++. */
#define __SYNTHESIS__ 1
#define __VITIS_HLS__ 1
#define __STDC__ 1
#define __GNUC__ 4
#define __GNUC_MINOR__ 2
#define __clang__ 1
#define __LP64__ 1
#define __CHAR_BIT__ 8
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __extension__
/* Vitis does not define this one. By it, a port's header shows the check a limit that hardware tests. */
#define __hlsport__ 1
