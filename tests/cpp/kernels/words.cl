// Tokens that no stream can carry as they are: too wide, too many, unions, and classes of the header.
#pragma OPENCL EXTENSION cl_intel_channels : enable
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef struct { char tag; struct { short low[3], high; } limits; int cells[150]; } page;
typedef union { uint bits; uchar bytes[4]; } either;

channel page pages[2] __attribute__((depth(3)));
channel either mixed;
channel float3 points __attribute__((depth(20)));
channel half small;
channel int backlog __attribute__((depth(70000)));

kernel void give(global const int *restrict in, int n)
{
    for (int i = 0; i < n; i++) {
        page next = {(char)i, {{1, 2, 3}, (short)in[i]}};
        next.cells[i % 150] = next.cells[149] = in[i];
        write_channel_intel(pages[i & 1], next);
        either word = {in[i]};
        write_channel_intel(mixed, word);
        write_channel_intel(points, (float3)(i, 1, in[i] % 64));
        write_channel_intel(small, i % 8);
        write_channel_intel(backlog, in[i] ^ i);
    }
}

kernel void take(global int *restrict out, int n)
{
    for (int i = 0; i < n; i++) {
        bool has_one = false;
        page got;
        while (!has_one)
            got = read_channel_nb_intel(pages[i & 1], &has_one);
        out[3 * i] = got.tag ^ got.limits.low[2] ^ got.limits.high ^ got.cells[i % 150] / 2 ^ got.cells[149];
        out[3 * i + 1] = read_channel_intel(mixed).bytes[1] ^ read_channel_intel(backlog);
        out[3 * i + 2] = read_channel_intel(points).z;
        out[3 * i + 2] += read_channel_intel(small);
    }
}
