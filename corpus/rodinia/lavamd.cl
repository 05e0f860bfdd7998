// LavaMD: the potential and the force on each particle from those in its own and the adjoining boxes.
//
// A work-group takes a box, and a work-item a particle. A particle is its position within its unit
// box (xyz) and its charge (w). A result is the force (xyz) and the potential (w).

#include "lavamd.h"

ONE_BOX_PER_GROUP
__kernel void lavamd(const space_t space,
                     __global const float4* restrict particles,
                     __global float4* restrict results,
                     __local LOCAL_BYTES(1024) float4* restrict visitors)
{
    const int box = get_group_id(0);
    const int3 extent = (int3)(space.boxes[0], space.boxes[1], space.boxes[2]);
    const int3 home = (int3)(box % extent.x, box / extent.x % extent.y, box / (extent.x * extent.y));
    const float falloff = 2.0f * space.alpha * space.alpha;

    const float3 position = particles[get_global_id(0)].xyz;
    float4 sum = 0.0f;

    for (int around = 0; around < 27; around++) {
        const int3 shift = (int3)(around % 3, around / 3 % 3, around / 9) - 1;
        const int3 other = home + shift;
        if (any(other < 0) || any(other >= extent))
            continue;

        const int first = ((other.z * extent.y + other.y) * extent.x + other.x) * PER_BOX;
        event_t arrived = async_work_group_copy(visitors, particles + first, PER_BOX, 0);
        wait_group_events(1, &arrived);

        #pragma unroll PAIR_UNROLL
        for (int j = 0; j < PER_BOX; j++) {
            const float3 apart = position - (visitors[j].xyz + convert_float3(shift));
            const float potential = visitors[j].w * exp(-falloff * dot(apart, apart));
            sum.xyz += 2.0f * potential * apart;
            sum.w += potential;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    results[get_global_id(0)] = sum;
}
