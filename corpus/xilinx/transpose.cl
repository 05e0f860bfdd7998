// Transposes a matrix tile by tile, so that both the reads and the writes are bursts.

#ifndef TILE
#define TILE 8
#endif

__attribute__((reqd_work_group_size(TILE, TILE, 1)))
__attribute__((xcl_zero_global_work_offset))
kernel void transpose(global const float *restrict from, global float *restrict to, uint cols, uint rows)
{
    local float tile[TILE][TILE] __attribute__((xcl_array_partition(cyclic, TILE, 2)));
    const uint x = get_local_id(0), left = get_group_id(0) * TILE;
    const uint y = get_local_id(1), top = get_group_id(1) * TILE;

    __attribute__((xcl_pipeline_workitems)) {
        if (top + y < rows && left + x < cols)
            tile[y][x] = from[(top + y) * cols + left + x];
    }

    barrier(CLK_LOCAL_MEM_FENCE);

    __attribute__((xcl_pipeline_workitems)) {
        if (left + y < cols && top + x < rows)
            to[(left + y) * rows + top + x] = tile[x][y];
    }
}
