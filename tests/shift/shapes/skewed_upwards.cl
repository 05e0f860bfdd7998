// 2 delay lines, restored exactly
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int skew[40][5] = {0};
    for (int t = 0; t < 300; t++) {
        #pragma unroll
        for (int x = 39; x > 1; x--)
            #pragma unroll
            for (int r = 0; r < 5; r++) skew[x][r] = skew[x - 2][r];
        uint sum = 0;
        #pragma unroll
        for (int r = 0; r < 5; r++) {
            skew[0][r] = in[t + r];
            skew[1][r] += t;
            sum = sum * 3 + skew[7 * r + 2][r] + 7 * skew[39][r];
        }
        out[t] = sum;
    }
}
