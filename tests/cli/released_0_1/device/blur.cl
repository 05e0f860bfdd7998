#include "sizes.h"

// Adds each cell to the one above it.
kernel void blur(global const int *restrict in, global int *restrict out, int count) {
    int rows[WIDTH + 1] = {0};
    for (int i = 0; i < count; i++) {
        #pragma unroll
        for (int k = 0; k < WIDTH; k++) rows[k] = rows[k + 1];
        rows[WIDTH] = in[i];
        out[i] = rows[0] + rows[WIDTH] * GAIN;
    }
}

__attribute__((reqd_work_group_size(4, 1, 1)))
__attribute__((num_simd_work_items(2)))
__attribute__((num_compute_units(2)))
kernel void mirror(global float2 *restrict data) {
    local float2 tile[4];
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = fmax(tile[3 - get_local_id(0)].yx, 0.5f);
}
