// Run-length coding of a thresholded signal. How much the encoder sends depends on the data, so a flag
// before each run says whether another follows. The first run is of samples below the threshold, and
// may be empty.

#pragma OPENCL EXTENSION cl_intel_channels : enable

channel bool aboveCh __attribute__((depth(32)));
channel bool moreCh __attribute__((depth(20)));
channel ushort runCh __attribute__((depth(20)));

void send_run(ushort run)
{
    write_channel_intel(moreCh, true);
    mem_fence(CLK_CHANNEL_MEM_FENCE);
    write_channel_intel(runCh, run);
}

kernel void threshold(global const uchar *restrict signal, int samples, uchar level)
{
    for (int i = 0; i < samples; ++i)
        write_channel_intel(aboveCh, signal[i] >= level);
}

kernel void encode(int samples)
{
    bool state = false;
    ushort run = 0;

    for (int i = 0; i < samples; ++i) {
        if (read_channel_intel(aboveCh) != state) {
            send_run(run);
            state = !state;
            run = 0;
        }
        ++run;
    }
    send_run(run);
    write_channel_intel(moreCh, false);
}

kernel void pack(global ushort *restrict runs, global int *restrict run_count)
{
    int count = 0;

    while (read_channel_intel(moreCh))
        runs[count++] = read_channel_intel(runCh);
    *run_count = count;
}
