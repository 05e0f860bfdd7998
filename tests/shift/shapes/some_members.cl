// keeps its loop: no loop shifts most of it
typedef struct { int moves, stays; } pair;
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    pair line[110] = {0};
    for (int t = 0; t < n; t++) {
        #pragma unroll
        for (int i = 0; i < 109; i++) line[i].moves = line[i + 1].moves;
        line[109].moves = line[109].stays = in[t];
        out[t] = line[0].moves + line[0].stays;
    }
}
