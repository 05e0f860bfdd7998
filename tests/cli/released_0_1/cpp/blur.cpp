// Ported from blur.cl to Vitis HLS C++ by hlsport.
#include "blur_opencl.h"

// In here OpenCL's built-in functions, and the names below, hide those of the C library.
namespace ocl { namespace port {

#ifndef GAIN
#define GAIN 3
#endif
#define WIDTH 2048

// Adds each cell to the one above it.
extern "C" void blur(const int *__restrict in, int *__restrict out, int count) {
    #pragma HLS interface m_axi port=in offset=slave bundle=gmem0 max_read_burst_length=64 max_write_burst_length=64
    #pragma HLS interface m_axi port=out offset=slave bundle=gmem1 max_read_burst_length=64 max_write_burst_length=64
    #pragma HLS interface s_axilite port=in
    #pragma HLS interface s_axilite port=out
    #pragma HLS interface s_axilite port=count
    #pragma HLS interface s_axilite port=return
    /* hlsport: line-buffer ROWS: the taps stay in registers, and each gap between them is a delay line */
    #define ROWS_GAP_1 1
    #define ROWS_DEPTH_1 (WIDTH - 1)
    #define ROWS_KEPT(length) ((length) - ROWS_DEPTH_1)
    #define ROWS_TAP(at) ((at) - ((at) >= ROWS_GAP_1) * ROWS_DEPTH_1)
    #if WIDTH < 257
    #error "hlsport: line-buffer ROWS does not fit these macros: port the Intel kernel again with them"
    #endif
    int rows[ROWS_KEPT(WIDTH + 1)] = {0};
    #pragma HLS array_partition variable=rows complete dim=0
    int rows_line_1[ROWS_DEPTH_1];
    int rows_head_1 = 0, rows_age = 0;
    int rows_oldest, rows_initial = 0;
    for (int i = 0; i < count; i++) {
        #pragma HLS pipeline
        #pragma HLS dependence variable=rows_line_1 inter distance=256 true
        for (int k = 0; k < ROWS_KEPT(WIDTH); k++) {
            #pragma HLS unroll
            rows[k] = rows[k + 1];
        }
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

extern "C" void mirror_0(float2 *__restrict data, uint global_size_0, uint global_offset_0) {
    #pragma HLS interface m_axi port=data offset=slave bundle=gmem0 max_read_burst_length=64 max_write_burst_length=64
    #pragma HLS interface s_axilite port=data
    #pragma HLS interface s_axilite port=global_size_0
    #pragma HLS interface s_axilite port=global_offset_0
    #pragma HLS interface s_axilite port=return
    ocl::work_item item = {{global_size_0, 1, 1}, {4, 1, 1}, 1, {0, 0, 0}, {global_offset_0, 0, 0}};
    FOR_EACH_WORK_GROUP(item) {
        float2 tile[4];
        FOR_EACH_WORK_ITEM(item) {
            #pragma HLS pipeline
            #pragma HLS unroll factor=2
            tile[item.local_id(0)] = data[item.global_id(0)];
        }
        /* barrier */
        FOR_EACH_WORK_ITEM(item) {
            #pragma HLS pipeline
            #pragma HLS unroll factor=2
            data[item.global_id(0)] = fmax(tile[3 - item.local_id(0)].pick(1, 0), 0.5f);
        }
    }
}

} } // namespace ocl::port
