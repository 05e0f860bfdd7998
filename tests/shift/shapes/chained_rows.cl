// 1 delay line, restored exactly
#ifndef W
#define W 50
#endif
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int rows[3][W];
    #pragma unroll
    for (int r = 0; r < 3; r++) {
        #pragma unroll
        for (int x = 0; x < W; x++) {
            rows[r][x] = r + 1;
        }
    }
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int r = 0; r < 3; r++) {
            if (r != 1 || in[t] % 4) {
                #pragma unroll
                for (int x = 0; x < W - 1; x++) {
                    rows[r][x] = rows[r][x + 1];
                }
                rows[r][W - 1] = r == 2 ? in[t] : rows[r + 1][0];
            }
        }
        out[t] = rows[0][0] + 3 * rows[1][1] + 5 * rows[2][0];
    }
}
