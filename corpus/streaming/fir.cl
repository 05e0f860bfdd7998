// A fixed-point low-pass filter between a reader and a writer. The filter runs by itself and keeps
// its history from one launch to the next.

#pragma OPENCL EXTENSION cl_intel_channels : enable

#ifndef FIFO_DEPTH
#define FIFO_DEPTH 8
#endif

#define TAPS 11

// In Q15; they add up to one.
constant short COEFFICIENTS[TAPS] = {-312, -590, 905, 4210, 7711, 8920, 7711, 4210, 905, -590, -312};

channel short RAW_SAMPLES __attribute__((depth(FIFO_DEPTH)));
channel short FILTERED_SAMPLES __attribute__((depth(FIFO_DEPTH)));

__attribute__((max_global_work_dim(0)))
kernel void read_samples(global const short *restrict samples, int count)
{
    for (int i = 0; i < count; i++)
        write_channel_intel(RAW_SAMPLES, samples[i]);
}

__attribute__((max_global_work_dim(0)))
__attribute__((autorun))
kernel void filter()
{
    short history[TAPS] = {0};

    while (1) {
        #pragma unroll
        for (int tap = TAPS - 1; tap > 0; tap--)
            history[tap] = history[tap - 1];
        history[0] = read_channel_intel(RAW_SAMPLES);

        int sum = 1 << 14;

        #pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
            sum = __fpga_reg(sum) + history[tap] * COEFFICIENTS[tap];

        write_channel_intel(FILTERED_SAMPLES, convert_short_sat(sum >> 15));
    }
}

__attribute__((max_global_work_dim(0)))
kernel void write_samples(global short *restrict filtered, int count)
{
    for (int i = 0; i < count; i++)
        filtered[i] = read_channel_intel(FILTERED_SAMPLES);
}
