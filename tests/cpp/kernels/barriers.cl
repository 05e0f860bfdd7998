// Barriers in loops, conditions and helpers, with private variables that live across them.
#define GROUP 8
#define SYNC_IF(c) if (c) { barrier(CLK_LOCAL_MEM_FENCE); }

int group_sum(__local int *scratch, int value)
{
    int id = get_local_id(0);
    scratch[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_size(0) <= 2)
        return value;
    for (int step = get_local_size(0) / 2; step > 0; step >>= 1) {
        if (id < step)
            scratch[id] += scratch[id + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    int total = scratch[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return total;
}

__kernel void normalise(__global int *values, __local int *scratch, int rounds)
{
    values += get_group_id(0) * get_local_size(0);
    int id = get_local_id(0), history[2] = {1, id}, i;
    int *latest = &history[1];
    for (i = 0; i < (rounds & 3); i++) {
        *latest += group_sum(scratch, values[id] & 15) - history[0];
        if (i == 1)
            continue;
        history[0] = group_sum(scratch, *latest & 7);
    }
    for (i = 0; i < 2; i++)
        values[id] += history[i];
}

__attribute__((reqd_work_group_size(GROUP, 2, 1)))
__attribute__((num_simd_work_items(2)))
__kernel void settle(__global int *restrict cells, int mode)
{
    const int x = get_local_id(0), y = get_local_id(1);
    int own = cells[get_global_id(1) * get_global_size(0) + get_global_id(0)] & 7;
    __local int tile[2][GROUP]; // one row for each y
    __local int left;
    left = 3;
    SYNC_IF(true)
    do {
        tile[y][x] = own;
        barrier(CLK_LOCAL_MEM_FENCE);
        own += tile[1 - y][(x + 1) % GROUP];
        if (x + y == 0)
            left--;
        barrier(CLK_LOCAL_MEM_FENCE);
    } while (left > 0);
    if (tile[0][0] & 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        own *= 3;
    } else if (mode & 1) {
        own -= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int k = 0; k < x; k++)
        if (own % 5 == k)
            return;
    cells[get_global_id(1) * get_global_size(0) + get_global_id(0)] = own;
}
