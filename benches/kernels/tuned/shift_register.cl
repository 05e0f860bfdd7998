// A five-point stencil over two rows that are kept in a shift register.
#define WIDTH 1024

kernel void stencil(global const float *restrict in, global float *restrict out, int count)
{
    float rows[2 * WIDTH + 1];
    for (int i = 0; i <= 2 * WIDTH; i++)
        rows[i] = 0.0f;
    for (int n = 0; n < count; n++) {
        #pragma unroll
        for (int i = 0; i < 2 * WIDTH; i++)
            rows[i] = rows[i + 1];
        rows[2 * WIDTH] = in[n];
        out[n] = rows[0] + rows[WIDTH - 1] + rows[WIDTH + 1] + rows[2 * WIDTH] - 4.0f * rows[WIDTH];
    }
}
