#pragma OPENCL EXTENSION cl_intel_channels : enable

channel int links[3] __attribute__((depth(5)));

kernel void load(global const int *restrict in, int count) {
    for (int i = 0; i < count; i++) write_channel_intel(links[0], in[i]);
}

__attribute__((max_global_work_dim(0)))
__attribute__((autorun))
__attribute__((num_compute_units(2)))
kernel void stage() {
    const int unit = get_compute_id(0);
    while (1) write_channel_intel(links[unit + 1], read_channel_intel(links[unit]) * GAIN + unit);
}

kernel void store(global int *restrict out, int count) {
    #pragma ivdep safelen(4)
    #pragma max_concurrency 2
    for (int i = 0; i < count; i++) out[i] = read_channel_intel(links[2]);
}
