// k-means: `rounds` of Lloyd's algorithm in one launch, with the centres kept on the chip.
// A cluster that loses all its points keeps its centre.

#ifndef FEATURES
#define FEATURES 8
#endif
#ifndef MAX_CLUSTERS
#define MAX_CLUSTERS 16
#endif

#define UNROLLED _Pragma("unroll")
#define FOR_EACH_FEATURE(f) UNROLLED for (uint f = 0; f < FEATURES; f++)

__attribute__((max_global_work_dim(0)))
__attribute__((scheduler_target_fmax_mhz(300)))
kernel void kmeans(global const float* restrict __attribute__((buffer_location("DDR"))) points,
                   global float* restrict centres,
                   global uchar* restrict membership,
                   uint count, uint clusters, uint rounds) {
    float centre[MAX_CLUSTERS][FEATURES] __attribute__((numbanks(FEATURES), bankwidth(4), singlepump));
    float total[MAX_CLUSTERS][FEATURES] __attribute__((numbanks(FEATURES), bankwidth(4), doublepump));
    uint members[MAX_CLUSTERS] __attribute__((register));

    clusters = clamp(clusters, 1u, (uint)MAX_CLUSTERS);

    for (uint c = 0; c < clusters; c++) {
        FOR_EACH_FEATURE(f) centre[c][f] = centres[c * FEATURES + f];
    }

    #pragma disable_loop_pipelining
    for (uint round = 0; round < rounds; round++) {
        for (uint c = 0; c < clusters; c++) {
            members[c] = 0;
            FOR_EACH_FEATURE(f) total[c][f] = 0.0f;
        }

        for (uint p = 0; p < count; p++) {
            float point[FEATURES];
            FOR_EACH_FEATURE(f) point[f] = points[p * FEATURES + f];

            uint nearest = 0;
            float least = FLT_MAX;

            #pragma speculated_iterations 0
            for (uint c = 0; c < clusters; c++) {
                float squared = 0.0f;
                FOR_EACH_FEATURE(f) {
                    float apart = point[f] - centre[c][f];
                    squared += apart * apart;
                }
                if (squared < least) {
                    least = squared;
                    nearest = c;
                }
            }

            membership[p] = nearest;
            members[nearest]++;
            FOR_EACH_FEATURE(f) total[nearest][f] += point[f];
        }

        for (uint c = 0; c < clusters; c++) {
            if (members[c] != 0) {
                FOR_EACH_FEATURE(f) centre[c][f] = total[c][f] / members[c];
            }
        }
    }

    #pragma loop_coalesce
    for (uint c = 0; c < clusters; c++)
        for (uint f = 0; f < FEATURES; f++)
            centres[c * FEATURES + f] = centre[c][f];
}
