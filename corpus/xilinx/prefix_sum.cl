// Running totals, as a dataflow region: one block is read while the one before it is summed and the
// one before that is written. The totals start again in each block.

#ifndef BLOCK
#define BLOCK 32
#endif

void read_block(__global const uint *from, uint *block)
{
    __attribute__((xcl_pipeline_loop))
    for (int i = 0; i < BLOCK; i++)
        block[i] = from[i];
}

void sum_block(const uint *values, ulong *totals)
{
    ulong total = 0;
    int i = 0;

    __attribute__((xcl_pipeline_loop(1)))
    while (i < BLOCK) {
        total += values[i];
        totals[i++] = total;
    }
}

void write_block(const ulong *block, __global ulong *to)
{
    __attribute__((xcl_pipeline_loop))
    __attribute__((xcl_dependence(variable=to, type="inter", dependent="false")))
    for (int i = 0; i < BLOCK; i++)
        to[i] = block[i];
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void prefix_sum(__global const uint *values, __global ulong *totals, int blocks)
{
    __attribute__((xcl_dataflow))
    for (int block = 0; block < blocks; block++) {
        uint incoming[BLOCK];
        ulong outgoing[BLOCK] __attribute__((xcl_array_reshape(cyclic, 2, 1)));

        read_block(values + block * BLOCK, incoming);
        sum_block(incoming, outgoing);
        write_block(outgoing, totals + block * BLOCK);
    }
}
