// 2 delay lines, restored exactly
typedef struct { int value; uchar flags[2]; } cell;
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    cell line[151];
    #pragma unroll
    for (int i = 0; i < 151; i++) {
        line[i].value = in[i] + i;
        line[i].flags[0] = i;
        line[i].flags[1] = 0;
    }
    for (int t = 0; t < 211; t++) {
        #pragma unroll
        for (int i = 150; i >= 3; i--) line[i] = line[i - 3];
        line[1].value = in[t];
        line[70].flags[1]++;
        out[t] = line[150].value + line[149].flags[0] + line[71].value;
    }
    #pragma unroll
    for (int i = 0; i < 151; i++) out[211 + i] = line[i].value + line[i].flags[1];
}
