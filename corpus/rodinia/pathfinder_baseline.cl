// Pathfinder: the cheapest way down a grid, moving straight or diagonally.
//
// A direct single-work-item version. Two rows of costs in global memory take turns as source and
// destination, so the answer is in `even` after an even number of rows and in `odd` otherwise.

__attribute__((max_global_work_dim(0)))
__kernel void pathfinder(__global const int *restrict wall,
                         __global int *restrict even,
                         __global int *restrict odd,
                         int cols,
                         int rows)
{
    for (int row = 0; row < rows; row++) {
        __global const int *above = (row & 1) ? odd : even;
        __global int *here = (row & 1) ? even : odd;

        for (int col = 0; col < cols; col++) {
            int best = above[col];
            if (col > 0)
                best = min(best, above[col - 1]);
            if (col < cols - 1)
                best = min(best, above[col + 1]);
            here[col] = best + wall[row * cols + col];
        }
    }
}
