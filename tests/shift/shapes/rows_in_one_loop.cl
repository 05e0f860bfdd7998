// 1 delay line, restored exactly
#define W 60
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int rows[3][W];
    #pragma unroll
    for (int r = 0; r < 3; r++) {
        #pragma unroll
        for (int x = 0; x < W; x++) rows[r][x] = 1;
        rows[r][1] = 2;
    }
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int r = 0; r < 3; r++) {
            #pragma unroll
            for (int x = 0; x < W - 1; x++) rows[r][x] = rows[r][x + 1];
            if (r < 2) rows[r][W - 1] = rows[r + 1][0];
        }
        rows[2][W - 1] = in[t];
        out[t] = rows[0][0];
    }
}
