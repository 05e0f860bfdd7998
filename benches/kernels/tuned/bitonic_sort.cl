// Sorts blocks of keys in local memory, with a barrier after each exchange.
#define BLOCK 512

kernel void sort(global int *keys)
{
    local int block[BLOCK];
    int own = get_local_id(0), first = get_group_id(0) * BLOCK;
    block[own] = keys[first + own];
    block[own + BLOCK / 2] = keys[first + own + BLOCK / 2];
    for (int run = 2; run <= BLOCK; run *= 2) {
        for (int gap = run / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int low = 2 * own - (own & (gap - 1));
            int a = block[low], b = block[low + gap];
            if ((a > b) == ((low & run) == 0)) {
                block[low] = b;
                block[low + gap] = a;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[first + own] = block[own];
    keys[first + own + BLOCK / 2] = block[own + BLOCK / 2];
}
