// 1 delay line
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int line[160] = {0};
    #pragma ivdep
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int i = 0; i < 159; i++) line[i] = line[i + 1];
        line[159] = in[t];
        out[t] = line[0];
    }
}
