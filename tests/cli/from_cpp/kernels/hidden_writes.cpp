// lacks: constant ushort high
#include <ap_fixed.h>
#include <cstring>

static ap_uint<16> high, low;

extern "C" void remember(const int *in, int *out) {
    *out = high + low;
    (high, low) = *in;
}

extern "C" void make_room(int *all) { ::std::memmove(all + 1, all, 8 * sizeof(int)); }

extern "C" void sign(const double *in, ap_fixed<1, 1, AP_TRN_ZERO, AP_SAT_SYM> *out) { *out = *in; }
