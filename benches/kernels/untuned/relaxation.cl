// Gauss-Seidel sweeps over a grid in double precision, as one task: each point waits for the one before.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void relax(global double *restrict grid, global const double *restrict sources,
                  global double *restrict residuals, int side, int sweeps)
{
    for (int sweep = 0; sweep < sweeps; sweep++) {
        double largest = 0.0;
        for (int y = 1; y < side - 1; y++) {
            for (int x = 1; x < side - 1; x++) {
                int at = y * side + x;
                double around = grid[at - 1] + grid[at + 1] + grid[at - side] + grid[at + side];
                double change = 0.25 * (around + sources[at]) - grid[at];
                grid[at] += 1.5 * change;
                largest = fmax(largest, fabs(change));
            }
        }
        residuals[sweep] = largest;
    }
}
