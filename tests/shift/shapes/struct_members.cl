// 1 delay line, restored exactly
typedef struct { char tag; int lanes[2]; float2 pair; } sample;
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    sample line[110];
    #pragma unroll
    for (int i = 0; i < 110; i++) {
        line[i].tag = 1;
        line[i].pair = (float2)(2, 3);
        #pragma unroll
        for (int j = 0; j < 2; j++) line[i].lanes[j] = 4;
    }
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int i = 1; i < 110; i++) {
            line[i - 1].tag = line[i].tag;
            line[i - 1].pair.x = line[i].pair.x;
            line[i - 1].pair.y = line[i].pair.y;
            #pragma unroll
            for (int j = 0; j < 2; j++) line[i - 1].lanes[j] = line[i].lanes[j];
        }
        line[109].lanes[t & 1] = in[t];
        line[109].pair.y = t;
        line[109].tag += 3;
        out[t] = line[0].lanes[0] + 2 * line[0].lanes[1] + line[0].tag + (int)(line[1].pair.x + line[1].pair.y);
    }
}
