// A fast Fourier transform of 256 points in each work-group.
kernel void butterflies(global const float2 *signal, global const float2 *twiddles, global float2 *spectrum) {
    local float2 points[256];
    int id = get_local_id(0), first = get_group_id(0) * 256;
    points[id] = signal[first + id];
    points[id + 128] = signal[first + id + 128];
    for (int span = 128; span > 0; span /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int low = id / span * 2 * span + id % span;
        float2 a = points[low], b = points[low + span], turn = twiddles[id % span * (128 / span)], gap = a - b;
        points[low] = a + b;
        points[low + span] = (float2)(gap.x * turn.x - gap.y * turn.y, gap.x * turn.y + gap.y * turn.x);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    spectrum[first + id] = points[id];
    spectrum[first + id + 128] = points[id + 128];
}
