// A matrix's dominant eigenvector by power iteration. The vector circles between two kernels: one
// multiplies it by the matrix, and the other scales its largest element to 1 and sends it back.

#pragma OPENCL EXTENSION cl_intel_channels : enable

#ifndef N
#define N 12
#endif

channel float guess __attribute__((depth(N))), product __attribute__((depth(N)));

__attribute__((max_global_work_dim(0)))
__kernel void multiply(__global const float *restrict matrix, int rounds) {
    for (int round = 0; round < rounds; round++) {
        float x[N];

        for (int i = 0; i < N; i++)
            x[i] = read_channel_intel(guess);

        for (int row = 0; row < N; row++) {
            float sum = 0;
#pragma unroll
            for (int col = 0; col < N; col++)
                sum += matrix[row * N + col] * x[col];
            write_channel_intel(product, sum);
        }
    }
}

__attribute__((max_global_work_dim(0)))
__kernel void rescale(__global float *restrict eigenvector, __global float *restrict eigenvalue, int rounds) {
    float x[N];
    float largest = 1;

    for (int i = 0; i < N; i++)
        x[i] = 1;

#pragma disable_loop_pipelining
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < N; i++)
            write_channel_intel(guess, x[i] / largest);

        mem_fence(CLK_CHANNEL_MEM_FENCE);

        largest = FLT_MIN;
        for (int i = 0; i < N; i++)
            largest = fmax(largest, fabs(x[i] = read_channel_intel(product)));
    }

    for (int i = 0; i < N; i++)
        eigenvector[i] = x[i] / largest;
    *eigenvalue = largest;
}
