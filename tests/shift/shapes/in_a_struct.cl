// keeps its loop: it is a member of a struct
typedef struct { int line[110]; int sum; } state;
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    state s = {0};
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int i = 0; i < 109; i++) s.line[i] = s.line[i + 1];
        s.line[109] = in[t];
        out[t] = s.sum += s.line[0];
    }
}
