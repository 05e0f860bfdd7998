// keeps its loop: the macro that indexes it here is used in other ways too
#define AT(array, i) array[i]
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int line[110] = {0};
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int i = 0; i < 109; i++) line[i] = line[i + 1];
        AT(line, 109) = AT(in, t);
        out[t] = line[0];
    }
}
