// Sobel edge detection on 0xRRGGBB pixels, unrolled and vectorised: 16 pixels, the width of a 512-bit
// memory bus, are done in each cycle.
//
// The image is taken as one long line, with black before it. An edge strength belongs to the 3 by 3
// window that ends at its pixel.

#ifndef WIDTH
#define WIDTH 128   // a multiple of 16
#endif

#define ROW    (WIDTH / 16)
#define WINDOW (2 * ROW + 2)

int16 luma(uint16 rgb)
{
    return as_int16((77 * (rgb >> 16 & 0xff) + 150 * (rgb >> 8 & 0xff) + 29 * (rgb & 0xff) + 128) >> 8);
}

__kernel void sobel(__global const uint16 *restrict image, __global int16 *restrict edges, const int pixels)
{
    const int smooth[3] = {1, 2, 1};
    const int derive[3] = {1, 0, -1};
    int16 window[WINDOW];

    #pragma unroll
    for (int i = 0; i < WINDOW; i++)
        window[i] = 0;

    for (int group = 0; group < pixels / 16; group++) {
        #pragma unroll
        for (int i = WINDOW - 1; i > 0; i--)
            window[i] = window[i - 1];
        window[0] = luma(image[group]);

        int16 horizontal = 0;
        int16 vertical = 0;

        #pragma unroll
        for (int y = 0; y < 3; y++) {
            // The first lanes find their left neighbours at the end of the group before.
            const int16 now = window[y * ROW];
            const int16 before = window[y * ROW + 1];
            const int16 one_left = (int16)(before.sf, now.s012, now.s3456, now.s789abcde);
            const int16 two_left = (int16)(before.sef, now.lo, now.s89ab, now.scd);

            horizontal += smooth[y] * (now - two_left);
            vertical += derive[y] * (now + 2 * one_left + two_left);
        }

        edges[group] = convert_int16(min(abs(horizontal) + abs(vertical), 255u));
    }
}
