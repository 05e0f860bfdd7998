// The kernels of steps.cpp.

// Reverses each work-group's part of `from` into `to`, and adds the group's number.
kernel void reverse(global const int *from, global int *to, local int *tile)
{
    const int item = get_local_id(0), own = from[get_global_id(0)];
    tile[item] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    to[get_global_id(0)] = tile[get_local_size(0) - 1 - item] + own % 2 + get_group_id(0);
}

__attribute__((reqd_work_group_size(4, 2, 1)))
kernel void index(global int *restrict grid)
{
    grid[get_global_id(1) * 8 + get_global_id(0)] = 100 * get_local_id(1) + get_global_id(0);
}

kernel void fill_low(global int *restrict data, int count)
{
    for (int i = 0; i < count; i++)
        data[i] = -1;
}

kernel void fill_high(global int *restrict data, int count)
{
    for (int i = 0; i < count; i++)
        data[count + i] = -2;
}
