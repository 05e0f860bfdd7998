// has: constant int weights[3]
// has: history_kept
static int weights[3] = {1, 2, 3};
static unsigned launches;

static unsigned filter(unsigned x) {
    static unsigned history[3] = {9};
    history[2] = history[1];
    history[1] = history[0];
    history[0] = x + launches;
    return history[0] * weights[0] + history[1] * weights[1] + history[2] * weights[2];
}

void statics(const unsigned *in, unsigned *out, int n) {
    launches++;
    if (n < 1) return;
    out[0] = filter(in[0]);
}
