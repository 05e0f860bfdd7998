// 2 line buffers
#ifndef W
#define W 110
#endif
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int up[W] = {0}, down[W] = {0};
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int i = W - 1; i >= 0; i--) up[i] = i == 0 ? in[t] : up[i - 1];
        #pragma unroll
        for (int i = 0; i < W; i++) {
            if (i < W - 1) down[i] = down[i + 1];
            else down[i] = up[W - 1];
        }
        out[t] = down[0] + up[W - 2];
    }
}
