// Loops that only keep their speed once their indexes, strides or comparisons are rewritten.

// The group fills a tile together, and each work-item reads its left neighbour or the edge.
__attribute__((reqd_work_group_size(16, 1, 1), num_simd_work_items(4)))
kernel void slopes(global const int *restrict in, global int *restrict out) {
    local int tile[64];
    int id = get_local_id(0);
    for (int i = id; i < 64; i += 16) tile[i] = in[get_group_id(0) * 64 + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[id] - tile[max(id - 1, 0)];
}

// Only a `gap` of 0, or of 16 and more, keeps the work-items apart.
__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void shift_up(global int *restrict data, int gap) {
    local int tile[64];
    int id = get_local_id(0);
    tile[id] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[id + (gap & 16)] = tile[id] % 7 % 5;
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[id];
}

kernel void highest(global const float *restrict in, global int *restrict position, int n) {
    float most = 0;
    int best = 0;
    for (int i = 0; i < n; i++) {
        if (in[i] > most) {
            most = in[i];
            best = i;
        }
    }
    position[0] = best;
}

kernel void peaks(global const int *restrict in, global int *restrict found, int n) {
    int count = 0;
    for (int i = 1; i < n - 1; i++) {
        if (in[i] > in[i - 1] && in[i] > in[i + 1]) found[count++] = i;
    }
}
