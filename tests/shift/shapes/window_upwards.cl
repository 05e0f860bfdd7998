// 2 delay lines, restored exactly
#ifndef W
#define W 140
#endif
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    short rows[2 * W + 3] = {0};
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int i = W * 2 + 2; i > 0; --i)
            rows[i] = rows[i - 1];
        rows[0] = in[t];
        int sum = 0;
        #pragma unroll
        for (int y = 0; y < 3; y++) {
            #pragma unroll
            for (int x = 0; x < 3; x++) {
                const int at = y * W + x;
                sum = sum * 3 + rows[at];
            }
        }
        out[t] = sum;
    }
}
