// keeps its loop: no loop shifts most of it
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int line[110] = {0};
    for (int t = 0; t < 50; t++) {
        line[0] = in[t];
        // It runs the wrong way, and so copies one value everywhere.
        #pragma unroll
        for (int i = 1; i < 110; i++) line[i] = line[i - 1];
        out[t] = line[109];
    }
}
