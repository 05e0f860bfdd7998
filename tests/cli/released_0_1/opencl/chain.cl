/* hlsport: only on Intel: #pragma OPENCL EXTENSION cl_intel_channels : enable */

pipe int links_0 __attribute__((xcl_reqd_pipe_depth(16))); /* hlsport: channel links[3], depth(5) */
pipe int links_1 __attribute__((xcl_reqd_pipe_depth(16)));
pipe int links_2 __attribute__((xcl_reqd_pipe_depth(16)));

static inline __attribute__((always_inline)) int read_pipe_links(int i) {
    int value;
    switch (i) {
    case 0: read_pipe_block(links_0, &value); break;
    case 1: read_pipe_block(links_1, &value); break;
    case 2: read_pipe_block(links_2, &value); break;
    }
    return value;
}

static inline __attribute__((always_inline)) void write_pipe_links(int i, int value) {
    switch (i) {
    case 0: write_pipe_block(links_0, &value); break;
    case 1: write_pipe_block(links_1, &value); break;
    case 2: write_pipe_block(links_2, &value); break;
    }
}

__attribute__((reqd_work_group_size(1, 1, 1))) /* hlsport: implied on Intel */
kernel void load(global const int *restrict in, int count) {
    __attribute__((xcl_pipeline_loop))
    for (int i = 0; i < count; i++) write_pipe_block(links_0, &in[i]);
}

static inline __attribute__((always_inline)) void stage_round(const size_t compute_id_0);

__attribute__((reqd_work_group_size(1, 1, 1))) /* hlsport: on Intel: max_global_work_dim(0) */
/* hlsport: only on Intel: autorun */
/* hlsport: only on Intel: num_compute_units(2) */
kernel void stage_0() { while (1) stage_round(0); } /* hlsport: restarts stage */
__attribute__((reqd_work_group_size(1, 1, 1))) __kernel void stage_1() { while (1) stage_round(1); }

static inline __attribute__((always_inline)) void stage_round(const size_t compute_id_0) {
    const int unit = compute_id_0;
    __attribute__((xcl_pipeline_loop))
    while (1) write_pipe_links(unit + 1, read_pipe_links(unit) * GAIN + unit);
}

__attribute__((reqd_work_group_size(1, 1, 1))) /* hlsport: implied on Intel */
kernel void store(global int *restrict out, int count) {
    __attribute__((xcl_dependence(type="inter", distance=4, dependent="true")))
    /* hlsport: only on Intel: #pragma max_concurrency 2 */
    __attribute__((xcl_pipeline_loop))
    for (int i = 0; i < count; i++) read_pipe_block(links_2, &out[i]);
}
