// A histogram of hashed numbers: 64-bit integer arithmetic, and atomics in local and global memory.
kernel void histogram(global uint *restrict bins, int rounds)
{
    local uint own[64];
    own[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    ulong state = get_global_id(0) * 0x9E3779B97F4A7C15UL + 1;
    for (int i = 0; i < rounds; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        atomic_inc(&own[(state * 0x2545F4914F6CDD1DUL) >> 58]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[get_local_id(0)], own[get_local_id(0)]);
}
