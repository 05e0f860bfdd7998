// has: ap_condense_int
#include <ap_fixed.h>

typedef ap_fixed<48, 32, AP_RND, AP_SAT> total;
typedef ap_fixed<56, 40, AP_RND_INF, AP_WRAP> wrapped;
typedef ap_ufixed<40, 30, AP_TRN, AP_SAT> cut;

// Each product has more bits than a `long`, before and after it is rounded.
extern "C" void wide_sums(const total *a, const total *b, const cut *c, total *sums, wrapped *wraps, cut *cuts) {
    for (int i = 0; i < 8; i++) {
        sums[i] += a[i] * (b[i] >> 6 * i);
        wraps[i] = a[i] * b[i];
        cuts[i] = c[i] * (c[i + 1] >> 5 * i);
    }
}
