/*
 * HotSpot: one time step of the temperature of a chip.
 *
 * One work-item for each cell. A cell on the edge stands in for its missing neighbour.
 */

#define AMBIENT 80.0f

__kernel void hotspot(__global const float *restrict power,
                      __global const float *restrict before,
                      __global float *restrict after,
                      const int cols, const int rows,
                      const float rate,     /* time step over heat capacity */
                      const float gx, const float gy, const float gz)   /* conductances */
{
    const int x = get_global_id(0);
    const int y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;

    const int cell = y * cols + x;
    const float centre = before[cell];
    const float north = before[y == 0 ? cell : cell - cols];
    const float south = before[y == rows - 1 ? cell : cell + cols];
    const float west = before[x == 0 ? cell : cell - 1];
    const float east = before[x == cols - 1 ? cell : cell + 1];

    const float flow = power[cell]
                     + (north + south - 2.0f * centre) * gy
                     + (east + west - 2.0f * centre) * gx
                     + (AMBIENT - centre) * gz;
    after[cell] = centre + rate * flow;
}
