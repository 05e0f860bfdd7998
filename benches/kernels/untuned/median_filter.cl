// The median of nine neighbours, by insertion into a private array.
kernel void median_filter(global const uchar *image, global uchar *result) {
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    uchar sorted[9];
    for (int down = -1; down <= 1; down++)
        for (int right = -1; right <= 1; right++) {
            uchar pixel = image[clamp(y + down, 0, 255) * 256 + clamp(x + right, 0, 255)];
            int at = count++;
            for (; at > 0 && sorted[at - 1] > pixel; at--) sorted[at] = sorted[at - 1];
            sorted[at] = pixel;
        }
    result[y * 256 + x] = sorted[4];
}
