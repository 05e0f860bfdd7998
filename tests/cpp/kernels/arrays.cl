// Arrays of channels: chosen in a run, in helpers that several kernels share, by compute units, and as arguments.
#pragma OPENCL EXTENSION cl_intel_channels : enable

channel int grid[2][3] __attribute__((depth(8)));
channel int2 hop[3][2] __attribute__((depth(8)));
channel int spare[2] __attribute__((depth(2)));

void put(int row, int column, int value)
{
    write_channel_intel(grid[row][column], value);
}

int take(channel int from, int scale)
{
    return scale * read_channel_intel(from);
}

kernel void top(global const int *restrict in)
{
    for (int column = 0; column < 3; column++)
        put(0, column, in[column]);
}

kernel void bottom(global const int *restrict in)
{
    for (int column = 0; column < 3; column++)
        put(1, column, -in[column]);
}

kernel void pair(int first)
{
    int lane = first & 1;
    write_channel_intel(spare[lane], first);
    int sum = read_channel_intel(spare[lane++]);
    for (int column = 0; column < 3; column++)
        sum = 3 * sum + take(grid[0][column], lane) + read_channel_intel(grid[1][2 - column]);
    write_channel_intel(hop[0][0], sum);
    while (!write_channel_nb_intel(hop[0][1], (int2)(sum, lane)))
        ;
}

__attribute__((max_global_work_dim(0), autorun, num_compute_units(2)))
kernel void cross_over()
{
    const int unit = get_compute_id(0);
    for (int side = 0; side < 2; side++)
        write_channel_intel(hop[unit + 1][1 - side], read_channel_intel(hop[unit][side]) + side);
}

kernel void last(global int2 *restrict out)
{
    for (int side = 0; side < 2;) {
        bool has_one;
        int2 token = read_channel_nb_intel(hop[2][side], &has_one);
        if (has_one)
            out[side++] = token;
    }
}
