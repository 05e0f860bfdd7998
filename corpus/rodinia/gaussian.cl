// Gaussian elimination with partial pivoting, and back substitution, in double precision.
// Each of the n rows holds n coefficients and then its right-hand side.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#ifndef MAX_N
#define MAX_N 63
#endif
#ifndef UNROLL
#define UNROLL 4
#endif

typedef double real;

__attribute__((task))
__kernel void eliminate(__global real * restrict system, const int n)
{
    if (n > MAX_N) return;

    const int width = n + 1;
    __local real __attribute__((memory, numbanks(UNROLL), bankwidth(8))) pivot_row[MAX_N + 1];

    #pragma unroll 1
    for (int k = 0; k < n; k++)
    {
        int pivot = k;
        real largest = 0.0;

        for (int row = k; row < n; row++)
        {
            const real size = fabs(system[row * width + k]);
            if (size > largest)
            {
                largest = size;
                pivot = row;
            }
        }

        // Swap it into place, and keep a copy on the chip.
        #pragma ivdep array(system)
        for (int col = k; col < width; col++)
        {
            pivot_row[col] = system[pivot * width + col];
            system[pivot * width + col] = system[k * width + col];
            system[k * width + col] = pivot_row[col];
        }

        #pragma ivdep
        for (int row = k + 1; row < n; row++)
        {
            const real multiplier = system[row * width + k] / pivot_row[k];

            #pragma ivdep
            #pragma unroll UNROLL
            for (int col = k; col < width; col++)
                system[row * width + col] -= multiplier * pivot_row[col];
        }
    }
}

__attribute__((task))
__kernel void substitute(__global const real * restrict system, __global real * restrict x, const int n)
{
    int row = n;

    while (row-- > 0)
    {
        __global const real *coefficients = system + row * (n + 1);
        real rest = coefficients[n];

        #pragma ii 12
        for (int col = row + 1; col < n; col++)
            rest -= coefficients[col] * x[col];

        x[row] = rest / coefficients[row];
    }
}
