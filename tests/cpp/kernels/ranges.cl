// Work-item functions in helpers, macros and loops, and variables of each kind across a barrier.
#define ID(axis) get_global_id(axis)
typedef struct { int count; float weight; } Tally;

int position(void);

__attribute__((reqd_work_group_size(2, 2, 1)))
kernel void corners(global int *restrict out, int width)
{
    if (ID(0) >= width)
        return;
    out[position()] = get_local_id(1) + get_num_groups(0);
}

int position(void) { return ID(0) + ID(1) * get_global_size(0); }

kernel void plain(global int *restrict out, global const int *restrict in)
{
    // The difference wraps at 64 bits.
    out[ID(0)] = in[ID(0)] + (int)((get_global_size(0) - 1000) >> 40);
}

__attribute__((reqd_work_group_size(4, 1, 1)))
kernel void kept(global int *restrict data, int divisor)
{
    local int first[4];
    Tally tally = {data[ID(0)] & 255, 2.0f};
    int grid[2][2] = {{1, tally.count}, {3, 4}};
    first[get_local_id(0)] = tally.count;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (divisor > 0 && (first[0] & 1)) {
        const int share = 100 / divisor;
        barrier(CLK_LOCAL_MEM_FENCE);
        tally.count += share;
    }
    data[ID(0)] = tally.count + grid[tally.count & 1][1] + (int)sizeof(grid);
}
