// One generation of cells on a torus.
kernel void life(global const uchar *cells, global uchar *next, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy) around += cells[(y + dy + height) % height * width + (x + dx + width) % width];
    next[y * width + x] = around == 3 || (around == 2 && cells[y * width + x]);
}
