// A dense layer on vectors of bytes, with a saturated result.
kernel void quantised_layer(global const char8 *weights, global const char8 *inputs, global char *outputs) {
    int neuron = get_global_id(0), sample = get_global_id(1);
    int8 sums = 0;
    for (int i = 0; i < 64; i++) sums += convert_int8(weights[neuron * 64 + i]) * convert_int8(inputs[sample * 64 + i]);
    int4 halves = sums.lo + sums.hi;
    outputs[sample * 256 + neuron] = convert_char_sat((halves.x + halves.y + halves.z + halves.w) >> 10);
}
