// has: // The larger of the two.
// has: #define TAPS 4
// has: float window[TAPS]
// lacks: reference_model
#include <cmath>
#include <cstdint>
#include <cstring>
#include <algorithm>

#define TAPS 4
#define SQUARE(x) ((x) * (x))

namespace filter {
const int shift = 2;
constexpr int twice(int x) { return 2 * x; }
static const short weights[TAPS] = {3, -1, 4, 1};
enum : unsigned long { Unit = 1 };
enum class Mode { Plain, Clipped = 5 };
}

// The larger of the two.
template <typename T> T larger(const T &a, const T &b) { return a > b ? a : b; }

static void bump(int &value, int by = 3) { value += by; }
static void bump(float &value) { value += 0.5f; }

static int sum(const int *values, int count) {
    int total = 0;
    for (int i = 0; i < count; i++) total += values[i] & 255;
    return total;
}

void reference_model(int *out) { out[0] = 0; }

extern "C" void language(const int in[8], float *out, int32_t *counts, bool is_clipped, size_t extra) {
    float window[TAPS] = {};
    int local[8], step = 0, shift = 1;
    std::memcpy(local, in, sizeof(local));
    for (int &value : local) bump(value);
    for (int i = 0; i < TAPS; i++) {
        window[i] = static_cast<float>(local[i] & 1023) * filter::weights[i]; // one tap
        bump(window[i]);
        bump(step, i);
    }
    auto mode = is_clipped ? filter::Mode::Clipped : filter::Mode::Plain;
    switch (mode) {
    case filter::Mode::Clipped: window[0] = std::min(window[0], 100.0f); break;
    default: break;
    }
    out[0] = larger(window[0], window[1]) + std::sqrt(SQUARE(step) + 1) + fabs(window[2]);
    counts[0] = sum(in, 8) + sum(local, 4) + larger(step, 2) + (filter::shift << shift) + filter::twice(TAPS);
    counts[1] = short(extra) + int(3000000000ULL >> 4) + (filter::Unit << 40 >> 38);
    memset(counts + 2, 0, 2 * sizeof(int32_t));
    memcpy(out + 1, window, 3 * sizeof(float) + (extra & 3));
}
