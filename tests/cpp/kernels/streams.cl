// A chain of autorun units over an array of channels, a helper that writes, and a sink that polls.
#pragma OPENCL EXTENSION cl_intel_channels : enable
#ifndef STAGES
#define STAGES 2
#endif
#define REPEAT(i, n) _Pragma("unroll") for (int i = 0; i < n; i++)

channel int2 lane[STAGES + 1] __attribute__((depth(4)));
channel int total;

void send(int value)
{
    write_channel_intel(lane[0], (int2)(value, 1));
}

__attribute__((max_global_work_dim(0)))
__kernel void source(__global const int *restrict in, int n)
{
    int sum = 0;
    #pragma ivdep array(in)
    for (int i = 0; i < n; i++) {
        send(__prefetching_load(in + i));
        sum += in[i];
    }
    mem_fence(CLK_CHANNEL_MEM_FENCE);
    write_channel_intel(total, sum);
}

__attribute__((max_global_work_dim(0), autorun, num_compute_units(STAGES)))
__kernel void stage()
{
    int2 token = read_channel_intel(lane[get_compute_id(0)]);
    int taps[3];
    REPEAT(i, 3) taps[i] = token.x * i;
    write_channel_intel(lane[get_compute_id(0) + 1], token + taps[2]);
}

__attribute__((max_global_work_dim(0)))
__kernel void write(__global int *restrict out, int n)
{
    for (int i = 0; i < n;) {
        bool has_one;
        int2 token = read_channel_nb_intel(lane[STAGES], &has_one);
        if (has_one)
            out[i++] = token.x ^ token.y;
    }
#ifdef VERBOSE
    printf("%d\n", (int2)(n, 0).x);
#endif
    out[n] = read_channel_intel(total);
}
