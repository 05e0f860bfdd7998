#include "sizes.h"

// Adds each cell to the one above it.
__attribute__((reqd_work_group_size(1, 1, 1))) /* hlsport: implied on Intel */
kernel void blur(global const int *restrict in, global int *restrict out, int count) {
    /* hlsport: line-buffer ROWS: the taps stay in registers, and each gap between them is a delay line */
    #define ROWS_GAP_1 1
    #define ROWS_DEPTH_1 (WIDTH - 1)
    #define ROWS_KEPT(length) ((length) - ROWS_DEPTH_1)
    #define ROWS_TAP(at) ((at) - ((at) >= ROWS_GAP_1) * ROWS_DEPTH_1)
    #if WIDTH < 257
    #error "hlsport: line-buffer ROWS does not fit these macros: port the Intel kernel again with them"
    #endif
    int rows[ROWS_KEPT(WIDTH + 1)] __attribute__((xcl_array_partition(complete, 0))) = {0};
    int rows_line_1[ROWS_DEPTH_1];
    int rows_head_1 = 0, rows_age = 0;
    int rows_oldest, rows_initial = 0;
    __attribute__((xcl_dependence(variable=rows_line_1, type="inter", distance=256, dependent="true")))
    __attribute__((xcl_pipeline_loop))
    for (int i = 0; i < count; i++) {
        __attribute__((opencl_unroll_hint))
        for (int k = 0; k < ROWS_KEPT(WIDTH); k++) rows[k] = rows[k + 1];
        /* hlsport: line-buffer ROWS: what has crossed a gap waits in its delay line */
        rows_oldest = rows_age < ROWS_DEPTH_1 ? rows_initial : rows_line_1[rows_head_1];
        rows_line_1[rows_head_1] = rows[ROWS_TAP(ROWS_GAP_1 - 1)];
        rows[ROWS_TAP(ROWS_GAP_1 - 1)] = rows_oldest;
        rows_head_1 = rows_head_1 + 1 < ROWS_DEPTH_1 ? rows_head_1 + 1 : 0;
        if (rows_age < ROWS_DEPTH_1) rows_age++;
        rows[ROWS_TAP(WIDTH)] = in[i];
        out[i] = rows[0] + rows[ROWS_TAP(WIDTH)] * GAIN;
    }
}

__attribute__((reqd_work_group_size(4, 1, 1)))
/* hlsport: only on Intel: num_simd_work_items(2) */
/* hlsport: only on Intel: num_compute_units(2) */
kernel void mirror(global float2 *restrict data) {
    local float2 tile[4];
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = fmax(tile[3 - get_local_id(0)].yx, 0.5f);
}
