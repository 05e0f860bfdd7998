// 1 delay line, restored exactly
#ifndef W
#define W 30
#endif
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int2 words[W][2][3] = {0, 0};
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int w = 0; w <= W - 2; w++)
            #pragma unroll
            for (int a = 0; a < 2; a++)
                #pragma unroll
                for (int b = 0; b < 3; b++)
                    words[w][a][b] = words[w + 1][a][b];
        words[W - 1][t & 1][t % 3] = (int2)(in[t], t);
        out[t] = words[0][0][1].x + 3 * words[0][1][2].y + 5 * words[1][1][0].x;
    }
}
