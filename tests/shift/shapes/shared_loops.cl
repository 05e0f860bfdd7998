// 2 line buffers
#ifndef W
#define W 130
#endif
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int i, re[W], im[W], count = 0;
    #pragma unroll
    for (i = 0; i < W; i++) {
        re[i] = 1;
        im[i] = 2;
    }
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (i = 0; i < W - 2; i += 2) {
            #pragma unroll
            for (int j = 0; j < 2; j++) {
                re[i + j] = re[i + j + 2];
                im[i + j] = im[i + j + 2];
            }
            count++;
        }
        re[W - 1] = in[t];
        im[W - 2] = -in[t];
        out[t] = re[1] + re[W / 2] + im[0] + count;
    }
}
