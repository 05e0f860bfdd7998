// 1 delay line, restored exactly
#ifndef W
#define W 13
#endif
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int skew[W][W];
    #pragma unroll
    for (int r = 0; r < W; r++) {
        #pragma unroll
        for (int x = 0; x < W; x++) {
            skew[r][x] = 9;
        }
    }
    for (int t = 0; t < 200; t++) {
        #pragma unroll
        for (int r = 0; r < W; r++) {
            #pragma unroll
            for (int x = 0; x < W - 1; x++) {
                skew[r][x] = skew[r][x + 1];
            }
        }
        uint sum = 0;
        #pragma unroll
        for (uint r = 0; r < W; r++) {
            if (in[t + r] % 5) skew[r][W - 1 - r] = in[t * 2 + r];
            sum = sum * 3 + skew[r][0];
        }
        out[t] = sum;
    }
}
