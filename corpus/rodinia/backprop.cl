// Back propagation: the input layer of a perceptron, as it would be written for a GPU.
//
// The weights form a matrix with a row for each input and a column for each hidden unit. Row 0 and
// column 0 belong to the bias. A work-group takes TILE inputs and all TILE hidden units.

#ifndef TILE
#define TILE 16
#endif

#define LEARNING_RATE 0.3f
#define MOMENTUM      0.3f

// Each work-group's share of the hidden units' weighted sums.
__attribute__((reqd_work_group_size(TILE, TILE, 1)))
__kernel void forward(__global const float *restrict inputs,
                      __global const float *restrict weights,
                      __global float *restrict partial_sums)
{
    __local float products[TILE][TILE];

    int unit = get_local_id(0);
    int row = get_local_id(1);
    int input = get_global_id(1) + 1;

    products[row][unit] = weights[input * (TILE + 1) + unit + 1] * inputs[input];
    barrier(CLK_LOCAL_MEM_FENCE);

    #pragma unroll
    for (int reach = TILE / 2; reach > 0; reach >>= 1) {
        if (row < reach)
            products[row][unit] += products[row + reach][unit];
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (row == 0)
        partial_sums[get_group_id(1) * TILE + unit] = products[0][unit];
}

// Every load that is spelled out twice here costs a load unit of its own on an FPGA.
__kernel void adjust_weights(__global const float *restrict errors,
                             __global const float *restrict inputs,
                             __global float *restrict weights,
                             __global float *restrict changes,
                             int hidden)
{
    int unit = get_global_id(0) + 1;
    int input = get_global_id(1) + 1;
    int at = input * (hidden + 1) + unit;

    weights[at] += LEARNING_RATE * errors[unit] * inputs[input] + MOMENTUM * changes[at];
    changes[at] = LEARNING_RATE * errors[unit] * inputs[input] + MOMENTUM * changes[at];

    if (input == 1) {
        weights[unit] += LEARNING_RATE * errors[unit] + MOMENTUM * changes[unit];
        changes[unit] = LEARNING_RATE * errors[unit] + MOMENTUM * changes[unit];
    }
}
