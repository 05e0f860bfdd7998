// has: #pragma unroll LANES
// has: #pragma ivdep array(out)
// has: #pragma disable_loop_pipelining
// has: int sums[LANES] __attribute__((register))
// lacks: pragma HLS
#define LANES 4
#define HLS(text) _Pragma(#text)

extern "C" void hints(const unsigned *in, unsigned *out, int n) {
#pragma HLS interface m_axi port=in bundle=gmem0
    unsigned int sums[LANES] = {0};
#pragma HLS array_partition variable=sums complete
rows: for (int i = 0; i < n; i++) {
        HLS(HLS pipeline II=1)
#pragma HLS dependence variable=out inter false
        for (int lane = 0; lane < LANES; lane++) sums[lane] += in[i] >> lane;
        out[i] = sums[0] ^ sums[LANES - 1];
    }
    for (int i = 0; i < n; i++) {
#pragma HLS unroll factor=LANES
        out[i] += 1;
    }
    int i = 0;
    do {
#pragma HLS pipeline off
        out[0] += sums[i];
    } while (++i < 2);
}
