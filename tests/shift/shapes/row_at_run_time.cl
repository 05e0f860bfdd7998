// 1 delay line, restored exactly
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int rows[2][160] = {0};
    for (int t = 0; t < n; t++) {
        const int which = in[t] & 1;
        #pragma unroll
        for (int x = 159; x >= 1; x--) rows[which][x] = rows[which][x - 1];
        rows[which][0] = in[t];
        out[t] = rows[0][159] - 2 * rows[1][158];
    }
}
