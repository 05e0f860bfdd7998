// A sparse matrix with a varying number of entries in each row, times a vector.
kernel void sparse_rows(global const int *lengths, global const int *columns, global const float *entries,
                        global const float *x, global float *y) {
    int row = get_global_id(0);
    float sum = 0;
    for (int i = 0; i < lengths[row]; i++) {
        int at = (row * 7 + i) & 0xffff;
        sum += entries[at] * x[columns[at]];
    }
    y[row] = sum;
}
