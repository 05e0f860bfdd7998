// Finds where each block of 8 by 8 pixels fits best in the frame before, with `uchar8` rows.
kernel void motion_search(global const uchar *frame, global const uchar *before, global int *offsets, int width) {
    int corner = (get_global_id(1) * 8 + 4) * width + get_global_id(0) * 8 + 4, least = INT_MAX, best = 0;
    for (int place = 0; place < 64; place++) {
        int offset = (place / 8 - 4) * width + place % 8 - 4;
        ushort8 gaps = 0;
        for (int row = 0; row < 8; row++) {
            int at = corner + row * width;
            gaps += convert_ushort8(abs_diff(vload8(0, frame + at), vload8(0, before + at + offset)));
        }
        ushort4 halves = gaps.lo + gaps.hi;
        int sum = halves.x + halves.y + halves.z + halves.w;
        if (sum < least) least = sum, best = offset;
    }
    offsets[get_global_id(1) * get_global_size(0) + get_global_id(0)] = best;
}
