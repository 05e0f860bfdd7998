// One kernel for each rewrite that prepares buffers for bursts, or joins the two sides of a barrier.

kernel void scale_rows(global float *restrict y, float a, int rows, int cols, int pitch) {
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < cols; c++) y[r * pitch + c] *= a;
}

kernel void row_sums(global const int *restrict a, global int *restrict y, int rows, int cols) {
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < cols; c++) y[r] += a[r * cols + c];
}

kernel void columns(global const int *restrict in, global int *restrict out, int rows, int cols) {
    for (int c = 0; c < cols; c++)
        for (int r = 0; r < rows; r++) out[r * cols + c] = in[r * cols + c];
}

kernel void planes(global const int *restrict in, global int *restrict out, int count, int size) {
    int c = get_global_id(0);
    for (int k = 0; k < count; k++) {
        out[c] = in[c];
        c += size;
    }
}

kernel void decay(global const int *restrict x, global int *restrict y, int n) {
    for (int i = 1; i < n; i++) y[i] = x[i] + y[i - 1] / 2;
}

__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void neighbours(global int *restrict data) {
    local int tile[18];
    int x = get_local_id(0) + 1;
    tile[x] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int sum = (x > 1 ? tile[x - 1] : 0) + tile[x];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = sum;
}
