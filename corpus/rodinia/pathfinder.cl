// Pathfinder: the cheapest way down a grid, moving straight or diagonally.
//
// One launch goes `steps` rows down. The grid is cut into blocks of BSIZE columns, and the costs of
// a block's previous row stay in a shift register, so only the wall is read on the way. Each row
// spoils one more column at either side of a block, so the blocks overlap by `steps` columns.

#ifndef BSIZE
#define BSIZE 64    // columns in a block: a multiple of LANES, and at least twice that
#endif
#ifndef LANES
#define LANES 4     // cells in each cycle
#endif

// Where lane 0 finds its three predecessors, and where it leaves its own cost.
#define LEFT   0
#define ABOVE  1
#define RIGHT  2
#define NEWEST (BSIZE + 1)
#define WINDOW (NEWEST + LANES)

__attribute__((max_global_work_dim(0)))
__kernel void pathfinder(__global const int *restrict wall,
                         __global const int *restrict src,
                         __global int *restrict dst,
                         int cols,
                         int first_row,
                         int steps)
{
    const int useful = BSIZE - 2 * steps;
    if (useful <= 0)
        return;

    int window[WINDOW];

    #pragma unroll
    for (int i = 0; i < WINDOW; i++)
        window[i] = 0;

    for (int origin = -steps; origin + steps < cols; origin += useful) {
        // Step 0 loads the costs so far. Steps and columns share one loop, which never drains.
        int step = 0;
        int x = 0;

        while (step <= steps) {
            #pragma unroll
            for (int i = 0; i < WINDOW - LANES; i++)
                window[i] = window[i + LANES];

            #pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                const int offset = x + lane;
                const int col = origin + offset;
                const bool on_grid = col >= 0 && col < cols;
                int cost = 0;

                if (on_grid && step == 0) {
                    cost = src[col];
                } else if (on_grid) {
                    const int above = window[ABOVE + lane];
                    const int left = col == 0 ? above : window[LEFT + lane];
                    const int right = col == cols - 1 ? above : window[RIGHT + lane];
                    cost = wall[(first_row + step - 1) * cols + col] + min(above, min(left, right));
                }
                window[NEWEST + lane] = cost;

                if (on_grid && step == steps && offset >= steps && offset < BSIZE - steps)
                    dst[col] = cost;
            }

            x += LANES;
            if (x == BSIZE) {
                x = 0;
                step++;
            }
        }
    }
}
