// 2 delay lines, restored exactly
#ifndef W
#define W 160
#endif
#ifndef LANES
#define LANES 4
#endif
#define LAST 2 * W
#define SIZE LAST + LANES
#define WEST W - 1

kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int rows[SIZE];     // two rows and one word
    #pragma unroll
    for (int i = 0; i < SIZE; i++) {
        rows[i] = 7;
    }
    int t = 0;
    while (t != n / LANES) {
        #pragma unroll
        for (int i = 0; i < LAST; i++) {
            rows[i] = rows[i + LANES];
        }
        #pragma unroll
        for (int i = 0; i < LANES; i++) {
            // A lane that is not written keeps its value.
            if (in[t * LANES + i] % 3) rows[LAST + i] = in[t * LANES + i];
            out[t * LANES + i] = rows[i] + 3 * rows[i + WEST] + 5 * rows[W + 1 + i] + 7 * rows[LAST + i];
        }
        t++;
    }
}
