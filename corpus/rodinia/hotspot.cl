/*
 * HotSpot: one time step of the temperature of a chip.
 *
 * The grid streams by in strips of BSIZE columns that overlap by one column on each side. Two rows
 * of a strip wait in a shift register, so each temperature is read once, LANES of them in a cycle.
 */

#ifndef BSIZE
#define BSIZE 512   /* a multiple of LANES */
#endif
#ifndef LANES
#define LANES 4
#endif

#define AMBIENT 80.0f

/* Taps of lane 0. New temperatures come in at SOUTH. */
#define NORTH   0
#define CENTRE  BSIZE
#define WEST    (CENTRE - 1)
#define EAST    (CENTRE + 1)
#define SOUTH   (2 * BSIZE)
#define SR_SIZE (SOUTH + LANES)

__attribute__((max_global_work_dim(0)))
__attribute__((uses_global_work_offset(0)))
__kernel void hotspot(__global const float *restrict power,
                      __global const float *restrict before,
                      __global float *restrict after,
                      const int cols, const int rows,
                      const float rate,     /* time step over heat capacity */
                      const float gx, const float gy, const float gz)   /* conductances */
{
    float lines[SR_SIZE];

    #pragma unroll
    for (int i = 0; i < SR_SIZE; i++) {
        lines[i] = 0.0f;
    }

    const int strips = (cols + BSIZE - 3) / (BSIZE - 2);
    const int cycles = strips * (rows + 1) * (BSIZE / LANES);

    int origin = -1;    /* the strip's first column */
    int y = -1;         /* the row being computed, one behind the row being read */
    int x = 0;

    #pragma ivdep array(after)
    for (int cycle = 0; cycle < cycles; cycle++) {
        #pragma unroll
        for (int i = 0; i < SR_SIZE - LANES; i++) {
            lines[i] = lines[i + LANES];
        }

        #pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            const int col = origin + x + lane;
            const bool exists = col >= 0 && col < cols && y + 1 < rows;
            lines[SOUTH + lane] = exists ? before[(y + 1) * cols + col] : 0.0f;
        }

        #pragma unroll
        for (int lane = 0; lane < LANES; lane++) {
            const int offset = x + lane;
            const int col = origin + offset;

            if (y >= 0 && offset > 0 && offset < BSIZE - 1 && col < cols) {
                const float centre = lines[CENTRE + lane];
                const float north = y == 0 ? centre : lines[NORTH + lane];
                const float south = y == rows - 1 ? centre : lines[SOUTH + lane];
                const float west = col == 0 ? centre : lines[WEST + lane];
                const float east = col == cols - 1 ? centre : lines[EAST + lane];

                const float flow = power[y * cols + col]
                                 + (north + south - 2.0f * centre) * gy
                                 + (east + west - 2.0f * centre) * gx
                                 + (AMBIENT - centre) * gz;
                after[y * cols + col] = centre + rate * flow;
            }
        }

        x += LANES;
        if (x == BSIZE) {
            x = 0;
            y++;
            if (y == rows) {
                y = -1;
                origin += BSIZE - 2;
            }
        }
    }
}
