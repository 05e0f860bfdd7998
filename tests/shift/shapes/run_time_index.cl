// 1 delay line, restored exactly
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    uchar lines[2][120] = {0};
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int r = 0; r < 2; r++)
            #pragma unroll
            for (int i = 0; i < 118; i++) lines[r][i] = lines[r][i + 2];
        lines[0][119] = in[t];
        lines[1][118] = t;
        lines[t & 1][in[t] % 120] += 3;
        out[t] = as_char(lines[0][t % 120]) + max(lines[1][in[t] / 9], lines[1][0]);
    }
}
