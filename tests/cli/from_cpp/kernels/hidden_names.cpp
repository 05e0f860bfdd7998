// has: initialise_globals
#include <complex>

enum class Step { add, drop };
struct Rows { static const int count = 2; };
struct Columns { static const int count = 3; };
std::complex<float> history[4];

extern "C" void hidden_names(int *out, float sample) {
    int drop = 7, count = 1;
    std::complex<float> sums[4] = {};
    sums[1] += sample;
    history[1] += sums[1];
    out[0] = (int)Step::drop + drop;
    out[1] = Rows::count, out[2] = Columns::count, out[3] = count;
    out[4] = history[1].real() > 2;
}
