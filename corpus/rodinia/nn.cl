// Nearest neighbours: the K records closest to a point on the map, nearest first.

#ifndef K
#define K 6
#endif

typedef struct __attribute__((packed, aligned(8))) {
    float latitude;
    float longitude;
} place_t;

typedef struct {
    float distance;
    int record;
} match_t;

__attribute__((num_simd_work_items(8), reqd_work_group_size(64, 1, 1)))
void kernel nn_distances(global const place_t *restrict places, global float *restrict distances,
                         unsigned records, float2 target) {
    size_t i = get_global_id(0);
    if (i < records) {
        float north = places[i].latitude - target.x;
        float east = places[i].longitude - target.y;
        distances[i] = sqrt(north * north + east * east);
    }
}

// An insertion sorter in registers, which takes one record in each cycle.
void kernel nn_select(global const float *restrict distances, global float *restrict nearest,
                      global int *restrict indexes, unsigned records) {
    match_t best[K];

#pragma unroll
    for (int rank = 0; rank < K; rank++)
        best[rank] = (match_t){.distance = INFINITY, .record = -1};

scan:
    for (unsigned i = 0; i < records; i++) {
        const match_t candidate = {distances[i], i};

#pragma unroll
        for (int rank = K - 1; rank >= 0; rank--) {
            if (rank > 0 && candidate.distance < best[rank - 1].distance)
                best[rank] = best[rank - 1];
            else if (candidate.distance < best[rank].distance)
                best[rank] = candidate;
        }
    }

#pragma unroll
    for (int rank = 0; rank < K; rank++) {
        nearest[rank] = best[rank].distance;
        indexes[rank] = best[rank].record;
    }
}
