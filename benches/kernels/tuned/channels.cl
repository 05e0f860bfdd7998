// A pipeline of channels through four autorun stages.
#pragma OPENCL EXTENSION cl_intel_channels : enable
#define STAGES 4

channel int link[STAGES + 1] __attribute__((depth(16)));

kernel void feed(global const int *restrict in, int count)
{
    for (int i = 0; i < count; i++)
        write_channel_intel(link[0], in[i]);
}

__attribute__((max_global_work_dim(0), autorun, num_compute_units(STAGES)))
kernel void stage()
{
    const int id = get_compute_id(0);
    while (1)
        write_channel_intel(link[id + 1], 3 * read_channel_intel(link[id]) + id);
}

kernel void drain(global int *restrict out, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = read_channel_intel(link[STAGES]);
}
