// has: channel uint raw __attribute__((depth(DEPTH)));
// has: kernel void dataflow_send(global const word_t *restrict in, global word_t *restrict out, int n)
// warns: each on a queue of its own
#include <hls_stream.h>
#include <assert.h>

#define DEPTH 8
#define STAGES 2
typedef unsigned word_t;

static void load(const word_t *in, word_t buffer[4]) {
    for (int i = 0; i < 4; i++) buffer[i] = in[i];
}

static void send(const word_t buffer[4], hls::stream<word_t> &out, int count) {
    for (int i = 0; i < count; i++) out << buffer[i % 4] + i;
}

static void stage(hls::stream<word_t> &in, hls::stream<word_t> &out, int count, int gain) {
    for (int i = 0; i < count; i++) out.write(in.read() * gain);
}

static void store(hls::stream<word_t> &in, word_t *out, int count) {
    for (int i = 0; i < count; i++) in >> out[i];
}

static void chain(const word_t *in, word_t *out, int count) {
#pragma HLS dataflow
    word_t buffer[4];
    hls::stream<word_t> raw("raw"), links[STAGES + 1];
#pragma HLS stream variable=raw depth=DEPTH
    load(in, buffer);
    send(buffer, raw, count);
    stage(raw, links[0], count, 7);
    for (int i = 0; i < STAGES; i++) {
#pragma HLS unroll
        stage(links[i], links[i + 1], count, i + 2);
    }
    store(links[STAGES], out, count);
}

extern "C" void dataflow(const word_t *in, word_t *out, int n) {
    assert(n < 100);
    if (n <= 0) return;
    int count = n * 2;
    for (int round = 0; round < 2; round++) chain(in + 4 * round, out + count * round, count);
}
