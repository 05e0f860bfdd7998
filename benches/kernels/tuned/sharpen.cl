// A 5 by 5 filter on pixels of four bytes, with clamped edges and saturating conversions.
constant int weights[5] = { -1, 2, 6, 2, -1 };

kernel void sharpen(global const uchar4 *restrict image, global uchar4 *restrict result)
{
    int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
    int4 sum = 0;
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
            uchar4 pixel = image[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
            sum += convert_int4(pixel) * (weights[dy + 2] * weights[dx + 2]);
        }
    }
    result[y * width + x] = convert_uchar4_sat((sum + 32) >> 6);
}
