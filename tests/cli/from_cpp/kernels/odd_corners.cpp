// lacks: #define round
// has: #define TWICE
#include <math.h>
#include <stdio.h>

#define round(x) ((int)((x) + 0.5))
#define TWICE(x) (2 * (x))
const float MAXFLOAT = 100;
struct Tag { int tagged(int x) const { return x + 1; } };
struct Tagged : Tag { int value = 3; };
struct Row { int cells[3]; static void bump(int &x) { x++; } };
struct Counter { int at; Counter(int first) : at(first) {} };
union Halves { int whole; short parts[2]; };
Row row_of(int x) { return Row{{x, x + 1, x + 2}}; }

extern "C" void odd_corners(const int *in, const float *real, int *out) {
    const int size = 8 * 0.5, last = size - 1;
    static int head = last;
    int sums[size] = {}, *chosen = NULL, step = in[0] & 7;
    if (in != nullptr) chosen = sums;
    Row().bump(step);
    fprintf(stderr, "%d\n", step++);
    step > 4 ? chosen[0] += 3 : chosen[1] += 9;
    for (int cell : row_of(step).cells) sums[2] += cell;
    for (Counter counter(1); counter.at < step; counter.at++) sums[last] += counter.at;
    Tagged both[2] = {};
    Halves halves = {.parts = {-1}};
    for (int i = 0; i < size; i++) out[i] = TWICE(sums[i]);
    out[4] = both[1].tagged(both[0].value) + halves.whole + head++;
    out[5] = roundf(-2.5f - (in[1] & 1)) + round(1.2) + (real[0] < MAXFLOAT);
}
