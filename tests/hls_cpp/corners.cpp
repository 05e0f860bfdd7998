#include <stdlib.h>
#include <complex>
#include <numeric>

#include "expect.h"

struct Anchored { const Anchored *self; Anchored() : self(this) {} };
struct Offset { int value; void operator=(int given) { value = given + 1; } };
struct Empty {};
struct Filled : Empty { char byte; };
template <class T> int kind(T) { return 1; }
template <> int kind(int *) { return 2; }
template <class T> int kind(T *) { return 3; }
template <int N> int spelled(unsigned);
template <> int spelled<2>(unsigned) { return 1; }
template <int N> int spelled(const unsigned int) { return 2; }
struct Bits { unsigned low : 3, high : 5; };
int later = 6;

extern "C" void k(int *out) {
    Anchored anchored = Anchored();
    IS(anchored.self, &anchored);
    Offset offset;
    offset = {5};
    IS(offset.value, 6);
    offset = {};
    IS(offset.value, 1);
    IS(spelled<2>(0), 1);
    const int eight = 8;
    static const int *to_eight = &eight;
    IS(*to_eight, 8);
    Filled filled;
    filled.byte = 7;
    (Empty &)filled = Empty();
    IS(filled.byte, 7);
    IS(kind(out), 3);
    std::complex<int> z(7, -3);
    z *= std::complex<float>(0.5f, 0.5f);
    IS(z.real(), 5);
    IS(std::abs(std::complex<float>(3, 4)), 5);
    const int size = 8;
    static int head = size - 1;
    IS(head, 7);
    extern int later;
    IS(later, 6);
    Bits bits[2] = {};
    int at = 0;
    bits[at++].high = 33;
    IS(bits[0].high + at, 2);
    const int terms[3] = {1, 2, 3};
    IS(std::accumulate(terms, terms + 3, 10), 16);
#if BYTE_ORDER == BIG_ENDIAN || __SIZEOF_POINTER__ != 8
    later = 0;
#endif
    IS(later, 6);
}
