// Back propagation: the weight update of backprop.cl, written to save block RAM. Each value is
// loaded once, and through a pipelined load unit, which needs no burst buffer.

#define LEARNING_RATE 0.3f
#define MOMENTUM      0.3f

__attribute__((max_work_group_size(16, 16, 1)))
__kernel void adjust_weights(__global const float *restrict errors,
                             __global const float *restrict inputs,
                             __global float *restrict weights,
                             __global float *restrict changes,
                             int hidden)
{
    int unit = get_global_id(0) + 1;
    int input = get_global_id(1) + 1;
    int at = input * (hidden + 1) + unit;

    float pull = LEARNING_RATE * __pipelined_load(errors + unit);
    float change = pull * __pipelined_load(&inputs[input]) + MOMENTUM * __pipelined_load(changes + at);
    weights[at] += change;
    __pipelined_store(changes + at, change);

    if (input == 1) {
        float bias_change = pull + MOMENTUM * __pipelined_load(changes + unit);
        weights[unit] += bias_change;
        changes[unit] = bias_change;
    }
}
