// 1 delay line
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    local unsigned short line[110];
    for (int i = 0; i < 110; i++) line[i] = 3;
    int t = 0;
    do {
        const bool is_on = in[t] % 3;
        #pragma unroll
        for (int i = 0; i < 109; i++) line[i] = is_on ? line[i + 1] : line[i];
        line[109] = in[t];
        out[t] = line[0];
    } while (++t < n);
}
