// Xilinx's dialect: pipes, attributes, and a work-group that copies through local memory.
#define WIDTH 4

pipe float samples __attribute__((xcl_reqd_pipe_depth(16)));

__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void produce(__global const float *in, int n)
{
    float window[WIDTH] __attribute__((xcl_array_partition(complete, 1))) = {0};
    __attribute__((xcl_pipeline_loop(1)))
    __attribute__((xcl_loop_tripcount(1, 64)))
    for (int i = 0; i < n; i++) {
        window[i % WIDTH] = in[i];
        write_pipe_block(samples, &window[0]);
    }
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void consume(__global float *out, int n)
{
    for (int i = 0; i < n; i++)
        while (read_pipe(samples, out + i) != 0) {}
}

__kernel __attribute__((reqd_work_group_size(WIDTH, 1, 1)))
void reverse(__global int *values)
{
    __local int tile[WIDTH];
    event_t copied = async_work_group_copy(tile, values + get_group_id(0) * WIDTH, WIDTH, 0);
    wait_group_events(1, &copied);
    barrier(CLK_GLOBAL_MEM_FENCE);
    __attribute__((xcl_pipeline_workitems)) {
        values[get_global_id(0)] = tile[WIDTH - 1 - get_local_id(0)];
    }
}
