#define LANES 8

typedef struct { float x, y, z; } point;

// A stencil with halos, whose rows share a port.
kernel void blur(global const int *restrict in, global int *restrict out, int width, int height) {
    for (int y = 0; y < height; y++) {
        #pragma unroll LANES
        for (int x = 0; x < width; x++) {
            int at = y * width + x, sum = in[at];
            if (x > 0) sum ^= in[at - 1];
            if (x < width - 1) sum ^= in[at + 1];
            if (y > 0) sum ^= in[at - width];
            out[at] = sum;
        }
    }
}

// An update in place.
kernel void axpy(global const float *restrict x, global float *restrict y, float a, int n) {
    #pragma unroll 16
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
}

// An output counter, fields of a struct, and a count that is loaded first.
kernel void keep_near(global const point *restrict points, global float *restrict near, global int *restrict count) {
    const int n = count[0] & 255;
    int kept = 0;
    for (int i = 0; i < n; i++) {
        global const point *p = points + i;
        if (p->x < p->z) near[kept++] = p->x;
    }
    count[1] = kept;
}
