// has: uint3_t
#include <ap_cint.h>
#undef bool

typedef unsigned char bool;
enum phase { idle, busy };

void old_c(const int *in, int *out) {
    bool flag = in[0];
    uint3 state = in[1];
    int5 offset = in[2];
    enum phase phase = in[3] & 1;
    state += offset;
    out[0] = flag, out[1] = state - 9, out[2] = offset * offset, out[3] = phase - 1 > 0, out[4] = ++state;
}
