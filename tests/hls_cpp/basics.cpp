#include "expect.h"

namespace dsp {
const int taps = 4;
namespace inner { int twice(int x) { return 2 * x; } }
struct Sample { int value; };
int gain(Sample sample) { return sample.value * taps; }
}
namespace dsp { int again() { return inner::twice(taps); } }
namespace { int hidden = 5; }
namespace shorter = dsp::inner;
using dsp::Sample;
using Word = unsigned short;

enum Colour { red, green = 5, blue };
enum class Mode : unsigned char { off, on = 200 };
typedef enum { first = -1, second } Order;
static_assert(sizeof(Mode) == 1 && blue == 6, "enums");

int later(int x, int y = 7);
static int count() { static int calls = 10; return ++calls; }
static int remembered(int x) { static int first = x * 2; return first; }
static int computed = later(1) + 1;
static const short table[2][2] = {{1, 2}, {3, 4}};
int later(int x, int y) { return x * y; }
void swap(int &a, int &b) { int t = a; a = b; b = t; }
int &pick(int (&values)[3], int at) { return values[at]; }
long plus_one(const long &x) { return x + 1; }
auto half_of(double x) { return x / 2; }
auto sum(char a, char b) -> decltype(a + b) { return a + b; }

// The kernel names only the last of each chain.
const int side = 16, margin = 2, window = 2 * side + 2 * margin + 1;
const float unit = 0.5f, steps[2] = {unit * 3, unit + window};
const int base = 7;
constexpr int above_base(int x) { return base + x; }
int raised = above_base(1);

extern "C" void k(int *out) {
    IS(steps[0] + steps[1], 39);
    IS(window, 37);
    IS(raised, 8);
    IS(dsp::again(), 8);
    IS(shorter::twice(hidden), 10);
    IS(gain(Sample{3}), 12);
    IS(Word(-1), 65535);
    IS(static_cast<int>(Mode::on), 200);
    IS(red - 1 < 0, true);
    IS(second, 0);
    IS(later(2) + later(2, 3), 20);
    count();
    IS(count(), 12);
    remembered(4);
    IS(remembered(5), 8);
    IS(computed, 8);
    int a = 1, b = 2, values[3] = {4, 5, 6};
    swap(a, b);
    IS(a * 10 + b, 21);
    pick(values, 1) += 10;
    IS(values[1], 15);
    IS(plus_one(a), 3);
    (a < b ? a : b) = 9;
    IS(b, 9);
    ++++a;
    (b = 1) += a;
    IS(b, 5);
    auto &alias = values[2];
    auto copy = alias;
    const auto *pointer = values;
    alias = 0;
    IS(copy + pointer[2], 6);
    decltype(copy) same = 2.9;
    IS(same, 2);
    IS(half_of(3), 1.5);
    IS(sum(100, 100), 200);
    IS(sizeof('a') + sizeof(a < b) + sizeof(true ? 'a' : 'b'), 3);
    bool flag = 256;
    IS(flag + flag, 2);
    IS(1'000 + 0b11, 1003);
    int kernel = 1, global = 2, local = 3, constant = 4, uint = 5, channel = 6;
    IS(kernel + global + local + constant + uint + channel, 21);
    int total = 0;
    for (auto &value : values) value += 1;
    for (int value : values) { if (value == 16) continue; total += value; }
    for (const auto &row : table) for (auto cell : row) total += cell;
    IS(total, 16);
    float one = 1;
    IS(reinterpret_cast<int &>(one), 0x3f800000);
    IS(*reinterpret_cast<const unsigned char *>(&values[1]), 16);
    IS(not a or (b and true), true);
    int *nothing = nullptr;
    IS(nothing == nullptr && !nothing, true);
    switch (Mode::on) { case Mode::off: a = 1; break; case Mode::on: a = 2; }
    IS(a, 2);
    IS((int(3.7)) - (a), 1);
    IS(::hidden, 5);
}
