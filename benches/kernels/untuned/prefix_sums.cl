// A running sum of each group's values in local memory, between barriers.
kernel void prefix_sums(global const int *values, global int *sums) {
    local int scratch[2][256];
    int item = get_local_id(0), from = 0;
    scratch[0][item] = values[get_global_id(0)];
    for (int gap = 1; gap < 256; gap *= 2, from ^= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        scratch[from ^ 1][item] = scratch[from][item] + (item >= gap ? scratch[from][item - gap] : 0);
    }
    sums[get_global_id(0)] = scratch[from][item];
}
