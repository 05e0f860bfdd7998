// Removes a bias from a signal, and then averages each sample with the one before it.
#pragma OPENCL EXTENSION cl_intel_channels : enable
#include "smooth.h"

typedef struct {
    int sample;
    int previous;
} neighbours;

channel neighbours pairs __attribute__((depth(32)));
channel int means __attribute__((depth(32)));

__attribute__((reqd_work_group_size(GROUP, 1, 1)))
kernel void unbias(global int *restrict signal)
{
    signal[get_global_id(0)] -= BIAS;
}

kernel void read(global const int *restrict signal, int count)
{
    int previous = 0;
    for (int i = 0; i < count; i++) {
        const neighbours both = {signal[i], previous};
        write_channel_intel(pairs, both);
        previous = both.sample;
    }
}

__attribute__((max_global_work_dim(0)))
__attribute__((autorun))
kernel void average()
{
    while (1) {
        const neighbours both = read_channel_intel(pairs);
        write_channel_intel(means, (both.sample + both.previous) / 2);
    }
}

kernel void write(global int *restrict smoothed, int count)
{
    for (int i = 0; i < count; i++)
        smoothed[i] = read_channel_intel(means);
}
