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

// The rows pass through line buffers, and the lanes find their clamped neighbours at run time.
__kernel void smooth(__global const int *restrict in, __global int *restrict out, int rows, int cols) {
    for (int y = 1; y < rows - 1; y++) {
        #pragma unroll 8
        for (int x = 0; x < cols; x++)
            out[y * cols + x] = in[(y - 1) * cols + x] + in[y * cols + min(x + 1, cols - 1)] + in[(y + 1) * cols + x];
    }
}

// A table is copied on chip, and the results are stored from the end.
__kernel void recolour(__global const uchar *restrict in, __global const int *restrict palette, __global int *restrict out, int n) {
    for (int i = 0; i < n; i++) out[n - 1 - i] = palette[in[i]];
}

// Rows overlap unless the pitch is large enough, and the stores go back and forth between two of them.
__kernel void fold(__global int *restrict cells, __global int *restrict pairs, int rows, int cols, int pitch) {
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < cols; x++) pairs[(x & 1) * pitch + x / 2] = ++cells[y * pitch + x];
}
