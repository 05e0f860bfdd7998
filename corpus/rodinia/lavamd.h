// What the LavaMD kernel and its host agree on.
#ifndef LAVAMD_H
#define LAVAMD_H

#ifndef PER_BOX
#define PER_BOX 12      // particles in a box
#endif
#ifndef PAIR_UNROLL
#define PAIR_UNROLL 4
#endif

typedef struct {
    float alpha;        // how fast the potential falls off
    int boxes[3];       // along x, y and z
} space_t;

#ifdef __OPENCL_C_VERSION__
#define ONE_BOX_PER_GROUP __attribute__((reqd_work_group_size(PER_BOX, 1, 1)))
#define LOCAL_BYTES(n)    __attribute__((local_mem_size(n)))
#endif

#endif
