// has: __attribute__((autorun))
#include <hls_task.h>

static void running_sum(hls::stream<unsigned> &in, hls::stream<unsigned> &out) {
    static unsigned total = 5;
    total += in.read();
    out.write(total);
}

static void feed(const unsigned *in, hls::stream<unsigned> &out, int n) {
    for (int i = 0; i < n; i++) out.write(in[i]);
}

static void drain(hls::stream<unsigned> &in, unsigned *out, int n) {
    for (int i = 0; i < n; i++) out[i] = in.read();
}

extern "C" void tasks(const unsigned *in, unsigned *out, int n) {
#pragma HLS dataflow
    hls_thread_local hls::stream<unsigned> values, sums;
    feed(in, values, n);
    hls_thread_local hls::task adder(running_sum, values, sums);
    drain(sums, out, n);
}
