// C = A * B for square matrices of up to MAX_SIZE rows, held on the chip. B and the running sums are
// partitioned by column, so a whole row of products is added in each cycle.

#ifndef MAX_SIZE
#define MAX_SIZE 16
#endif

__constant int c_size = MAX_SIZE;

__kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void matmul(__global const int* a, __global const int* b, __global int* c, int size) {
    if (size > MAX_SIZE) return;

    int local_a[MAX_SIZE][MAX_SIZE] __attribute__((xcl_array_partition(cyclic, 2, 2)));
    int local_b[MAX_SIZE][MAX_SIZE] __attribute__((xcl_array_partition(complete, 2)));
    int sums[MAX_SIZE] __attribute__((xcl_array_partition(complete, 1)));

    __attribute__((xcl_pipeline_loop(1)))
    __attribute__((xcl_loop_tripcount(c_size * c_size, c_size * c_size)))
    read_inputs: for (int at = 0, row = 0, col = 0; at < size * size; at++, col++) {
        if (col == size) {
            col = 0;
            row++;
        }
        local_a[row][col] = a[at];
        local_b[row][col] = b[at];
    }

    __attribute__((xcl_loop_tripcount(c_size, c_size)))
    rows: for (int row = 0; row < size; row++) {
        // Pipelining this loop unrolls the one inside it.
        __attribute__((xcl_pipeline_loop(1)))
        products: for (int k = 0; k < size; k++) {
            columns: for (int col = 0; col < MAX_SIZE; col++) {
                int so_far = k == 0 ? 0 : sums[col];
                sums[col] = so_far + (col < size ? local_a[row][k] * local_b[k][col] : 0);
            }
        }

        __attribute__((opencl_unroll_hint(2)))
        write_row: for (int col = 0; col < size; col++) {
            c[row * size + col] = sums[col];
        }
    }
}
