// What a reader that resolves names on demand could get wrong.
#include "expect.h"

namespace settings { const int taps = 8; int gain = 3; }
int scaled(int gain) { using namespace settings; return gain * taps; }

enum { MASK = 0xFF00u, REST = ~MASK, HIGH = REST >> 16 };
enum Huge { huge = 0xFFFFFFFFFFFFFFFFull };

constexpr float half_of(float x) { return x / 2; }
template <class Config> struct Layer { static constexpr float size = Config::width * 4; };
struct Narrow { static constexpr float width = half_of(3); };

template <int I> struct Slot { static int value; };
template <int I> int Slot<I>::value = 1;
template <> int Slot<3>::value = 100;

const int shape[2] = {3, 4};
const int area = shape[0] * shape[1];

struct Tag {};
struct Counted { int count = -1; };
struct Tagged : Counted, Tag { Tagged() : Counted(), Tag() {} };

struct level { int level; };

extern "C" void k(int *out) {
    __const int two = 2;
    IS(level{two}.level, 2);
    IS(scaled(1), 8);
    IS(HIGH, 65535);
    IS(huge > 0, true);
    IS(Layer<Narrow>::size + 0, 6);
    IS(Slot<3>::value + Slot<2>::value, 101);
    IS(area, 12);
    IS(Tagged().count, -1);
}
