// 1 delay line
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int line[120];
    #pragma unroll
    for (int i = 0; i < 120; i++) line[i] = n;
    for (int t = 0; t < n; t++) {
        const bool is_valid = in[t] % 5 != 0;
        if (t == 200)
            #pragma unroll
            for (int i = 0; i < 120; i++) line[i] = in[0];
        else if (t % 7 == 0)
            #pragma unroll
            for (int i = 0; i < 119; i++) line[i] = line[i + 1];
        #pragma unroll
        for (int i = 0; i < 119; i++) {
            if (is_valid) line[i] = line[i + 1];
        }
        line[119] = in[t];
        out[t] = line[0];
    }
}
