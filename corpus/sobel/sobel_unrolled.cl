// Sobel edge detection on 0xRRGGBB pixels, with every inner loop unrolled: the window becomes a shift
// register, and a pixel is done in each cycle.
//
// The image is taken as one long line, with black before it. An edge strength belongs to the 3 by 3
// window that ends at its pixel.

#ifndef WIDTH
#define WIDTH 128
#endif

#define WINDOW (2 * WIDTH + 3)

int luma(uint rgb)
{
    return (77 * (rgb >> 16 & 0xff) + 150 * (rgb >> 8 & 0xff) + 29 * (rgb & 0xff) + 128) >> 8;
}

__kernel void sobel(__global const uint *restrict image, __global int *restrict edges, const int pixels)
{
    const int smooth[3] = {1, 2, 1};
    const int derive[3] = {1, 0, -1};
    int window[WINDOW];

    #pragma unroll
    for (int i = 0; i < WINDOW; i++)
        window[i] = 0;

    for (int pixel = 0; pixel < pixels; pixel++) {
        #pragma unroll
        for (int i = WINDOW - 1; i > 0; i--)
            window[i] = window[i - 1];
        window[0] = luma(image[pixel]);

        int horizontal = 0;
        int vertical = 0;

        #pragma unroll
        for (int y = 0; y < 3; y++) {
            #pragma unroll
            for (int x = 0; x < 3; x++) {
                horizontal += window[y * WIDTH + x] * smooth[y] * derive[x];
                vertical += window[y * WIDTH + x] * derive[y] * smooth[x];
            }
        }

        edges[pixel] = min(abs(horizontal) + abs(vertical), 255u);
    }
}
