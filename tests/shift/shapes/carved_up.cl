// 2 delay lines, restored exactly
int delay(int value, const int depth, int *part)
{
    part[depth] = value;
    return part[0];
}

int advance(int value, int *store, const int stages)
{
    #pragma unroll
    for (int stage = 0; stage < stages; stage++) {
        const int depth = 256 >> stage;
        int *part = store + 512 - (512 >> stage) + stage;
        value = delay(value, depth, part) + stage;
    }
    #pragma unroll
    for (int i = 0; i < 450; i++) store[i] = store[i + 1];
    return value;
}

kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int store[451] = {0};
    for (int t = 0; t < n; t++) {
        out[t] = advance(in[t], store, 3);
    }
}
