// keeps its loop: its taps leave no gap
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int line[103] = {0};
    for (int t = 0; t < 300; t++) {
        #pragma unroll
        for (int i = 0; i < 102; i++) line[i] = line[i + 1];
        line[102] = in[t];
        int sum = 0;
        #pragma unroll
        for (int i = 0; i < 103; i++) sum += line[i];
        out[t] = sum;
    }
}
