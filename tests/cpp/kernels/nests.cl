#define TAPS 3
#define ROW 48

// One work-item for each pixel.
__attribute__((num_compute_units(2)))
kernel void brighten(global float *restrict image, int width, int height, float gain) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    image[y * width + x] *= gain;
}

kernel void nearest(global const float *restrict points, global const float *restrict centres,
                    global int *restrict labels, int count, int groups, int features) {
    int point = get_global_id(0);
    if (point < count) {
        int best = 0;
        float least = MAXFLOAT;
        for (int group = 0; group < groups; group++) {
            // The squared distance to one centre.
            float distance = 0;
            #pragma unroll 2
            for (int f = 0; f < features; f++) {
                float step = points[f * count + point] - centres[group * features + f];
                distance += step * step;
            }
            if (distance < least) { least = distance; best = group; } // the first of equals wins
        }
        labels[point] = best;
    }
}

kernel void escape(global const float *restrict seeds, global int *restrict steps) {
    float z = seeds[get_global_id(0)];
    int taken = 0;
    while (z < 4 && taken < 50) {
        z = z * z + 0.3f;
        taken++;
    }
    steps[get_global_id(0)] = taken;
}

kernel void smooth(global const float *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int tap = 0; tap < TAPS; tap++) sum += in[i + tap];
        out[i] = sum / TAPS;
    }
}

kernel void row_sums(global const int *restrict in, global int *restrict out, int rows) {
    for (int row = 0; row < rows; row++) {
        const int first = row * ROW;
        int sum = 0;
        for (int k = 0; k < ROW; k++) sum += in[first + k];
        out[row] = sum;
    }
}

kernel void total(global const float *restrict in, global float *restrict out, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += in[i];
    *out = sum;
}

kernel void histogram(global const uchar *restrict in, global uint *restrict out, int n) {
    uint bins[256];
    for (int i = 0; i < 256; i++) bins[i] = 0;
    for (int i = 0; i < n; i++) bins[in[i]]++;
    for (int i = 0; i < 256; i++) out[i] = bins[i];
}

kernel void keep_positive(global const int *restrict in, global int *restrict out, global int *restrict count, int n) {
    for (int i = 0; i < n; i++) {
        if (in[i] > 0) out[atomic_inc(count) & 255] = in[i];
    }
}

int above(global const int *row, int limit, int n) {
    int count = 0;
    #pragma unroll 4
    for (int i = 0; i < n; i++) {
        if (row[i] > limit) count++;
    }
    return count;
}

kernel void tally(global const int *restrict in, global int *restrict out, int n) {
    for (int y = 0; y < n; y++) out[y] = above(in + y * n, y, n);
}

kernel void decay(global const int *restrict in, global int *restrict out, int n, int penalty) {
    int left = 0;
    for (int x = 0; x < n; x++) {
        left = max(max(left - penalty, in[x] - penalty), 0);
        out[x] = left;
    }
}
