// A sparse matrix times several vectors: rows of uneven length, and a gather for each entry.
#define LONGEST_ROW 32

kernel void multiply(global const int *restrict lengths, global const ushort *restrict columns,
                     global const float *restrict entries, global const float *restrict vectors,
                     global float *restrict results)
{
    int row = get_global_id(0), rows = get_global_size(0), which = get_global_id(1);
    global const float *vector = vectors + which * rows;
    float sum = 0.0f;
    for (int at = row * LONGEST_ROW; at < row * LONGEST_ROW + lengths[row]; at++)
        sum += entries[at] * vector[columns[at]];
    results[which * rows + row] = sum;
}
