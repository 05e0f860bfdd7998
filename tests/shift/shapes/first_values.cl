// 1 delay line, restored exactly
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    float line[110] = {1, 2, 3, 4, 5};
    for (int t = 0; t < n; t++) {
        out[t] = line[109] + 2 * line[1];
        #pragma unroll
        for (int i = 109; i > 0; i--) line[i] = line[i - 1];
        line[0] = in[t];
    }
}
