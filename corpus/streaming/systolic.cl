// Matrix multiplication on a systolic grid: C (ROWS by COLS) = A (ROWS by depth) * B (depth by COLS).
//
// A flows east and B south through a grid of autorun cells. Each cell sums one element of C, hands it
// over when the last product is in, and returns, which restarts it with a sum of 0.

#pragma OPENCL EXTENSION cl_intel_channels : enable

#ifndef ROWS
#define ROWS 2
#endif
#ifndef COLS
#define COLS 3
#endif

typedef struct {
  float value;
  bool last;
} operand_t;

channel operand_t eastward[ROWS][COLS] __attribute__((depth(4)));
channel float southward[ROWS][COLS] __attribute__((depth(4)));
channel float finished[ROWS][COLS];

__attribute__((max_global_work_dim(0)))
__kernel void feed(__global const float* restrict a, __global const float* restrict b, int depth, int batches) {
  #pragma loop_coalesce 2
  for (int batch = 0; batch < batches; batch++) {
    for (int k = 0; k < depth; k++) {
      #pragma unroll
      for (int row = 0; row < ROWS; row++) {
        operand_t operand = {a[(batch * ROWS + row) * depth + k], k == depth - 1};
        write_channel_intel(eastward[row][0], operand);
      }
      #pragma unroll
      for (int col = 0; col < COLS; col++) {
        write_channel_intel(southward[0][col], b[(batch * depth + k) * COLS + col]);
      }
    }
  }
}

__attribute__((max_global_work_dim(0)))
__attribute__((autorun))
__attribute__((num_compute_units(ROWS, COLS)))
__kernel void cell() {
  const int row = get_compute_id(0);
  const int col = get_compute_id(1);
  float sum = 0.0f;
  operand_t a;

  do {
    a = read_channel_intel(eastward[row][col]);
    float b = read_channel_intel(southward[row][col]);
    if (col < COLS - 1) write_channel_intel(eastward[row][col + 1], a);
    if (row < ROWS - 1) write_channel_intel(southward[row + 1][col], b);
    sum += a.value * b;
  } while (!a.last);

  write_channel_intel(finished[row][col], sum);
}

__attribute__((max_global_work_dim(0)))
__kernel void drain(__global float* restrict c, int batches) {
  for (int batch = 0; batch < batches; batch++) {
    #pragma unroll
    for (int row = 0; row < ROWS; row++) {
      #pragma unroll
      for (int col = 0; col < COLS; col++) {
        c[(batch * ROWS + row) * COLS + col] = read_channel_intel(finished[row][col]);
      }
    }
  }
}
