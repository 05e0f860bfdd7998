// The histogram with which a bucket sort picks its pivots. Each work-group counts in local memory,
// and then adds its counts to the whole. Values outside [low, high) go to the outermost bins.

#ifndef BINS
#define BINS 64
#endif

__attribute__((max_work_group_size(256, 1, 1)))
__kernel void histogram(__global const float *restrict values,
                        __global uint *restrict counts,
                        __global int *restrict highest_bin,
                        uint size, float low, float high)
{
    __local uint own[BINS];

    for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    #pragma unroll 2
    for (uint i = get_global_id(0); i < size; i += get_global_size(0)) {
        int bin = convert_int_sat_rtn((values[i] - low) / (high - low) * BINS);
        atomic_inc(&own[clamp(bin, 0, BINS - 1)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0)) {
        if (own[bin] != 0) {
            atomic_add(counts + bin, own[bin]);
            atomic_max(highest_bin, (int)bin);
        }
    }
}
