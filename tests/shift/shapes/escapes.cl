// keeps its loop: here it is used other than element by element
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int line[110] = {0};
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int i = 0; i < 109; i++) line[i] = line[i + 1];
        line[109] = in[t];
        out[t] = vload2(30, line).y;
    }
}
