// Ported from chain.cl to Vitis HLS C++ by hlsport.
#include "chain_opencl.h"

// In here OpenCL's built-in functions, and the names below, hide those of the C library.
namespace ocl { namespace port {

#ifndef GAIN
#define GAIN 3
#endif


/* links: stream ports of the kernels */

extern "C" void load(const int *__restrict in, int count, hls::stream<int> &links_0) {
    #pragma HLS interface m_axi port=in offset=slave bundle=gmem0 max_read_burst_length=64 max_write_burst_length=64
    #pragma HLS interface s_axilite port=in
    #pragma HLS interface s_axilite port=count
    #pragma HLS interface axis port=links_0
    #pragma HLS interface s_axilite port=return
    auto links = ocl::stream_array<int, 3>().with(0, links_0);
    for (int i = 0; i < count; i++) {
        #pragma HLS pipeline style=flp
        links[0].write(in[i]);
    }
}

template <class links_streams>
static void stage_unit(ocl::work_item item, links_streams &links) {
    #pragma HLS inline
    const int unit = item.compute_id(0);
    while (1) {
        #pragma HLS pipeline style=flp
        links[unit + 1].write(links[unit].read() * GAIN + unit);
    }
}

extern "C" void stage_0(hls::stream<int> &links_0, hls::stream<int> &links_1)
{
    #pragma HLS interface axis port=links_0
    #pragma HLS interface axis port=links_1
    #pragma HLS interface ap_ctrl_none port=return
    auto links = ocl::stream_array<int, 3>().with(0, links_0).with(1, links_1);
    ocl::work_item item = {{1, 1, 1}, {1, 1, 1}, 1, {0, 0, 0}};
    stage_unit(item, links);
}

extern "C" void stage_1(hls::stream<int> &links_1, hls::stream<int> &links_2)
{
    #pragma HLS interface axis port=links_1
    #pragma HLS interface axis port=links_2
    #pragma HLS interface ap_ctrl_none port=return
    auto links = ocl::stream_array<int, 3>().with(1, links_1).with(2, links_2);
    ocl::work_item item = {{1, 1, 1}, {1, 1, 1}, 1, {1, 0, 0}};
    stage_unit(item, links);
}

extern "C" void store(int *__restrict out, int count, hls::stream<int> &links_2) {
    #pragma HLS interface m_axi port=out offset=slave bundle=gmem0 max_read_burst_length=64 max_write_burst_length=64
    #pragma HLS interface s_axilite port=out
    #pragma HLS interface s_axilite port=count
    #pragma HLS interface axis port=links_2
    #pragma HLS interface s_axilite port=return
    auto links = ocl::stream_array<int, 3>().with(2, links_2);
    for (int i = 0; i < count; i++) {
        #pragma HLS pipeline style=flp
        #pragma HLS dependence variable=out inter distance=4 true
        out[i] = links[2].read();
    }
}

} } // namespace ocl::port
