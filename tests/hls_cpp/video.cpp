#include <hls_video.h>

#include "expect.h"

static int digits(hls::Window<2, 3, int> &window) {
    int all = 0;
    for (int at = 0; at < 6; at++) all = 10 * all + window(at / 3, at % 3);
    return all;
}

extern "C" void k(int *out) {
    hls::Window<2, 3, int> window;
    int upper[3] = {1, 2, 3}, lower[3] = {4, 5, 6}, column[2] = {7, 8};
    window.insert_top_row(upper), window.insert_top(lower);
    IS(digits(window), 123456);
    window.shift_left();
    IS(digits(window), 233566);
    window.insert_left(column);
    IS(digits(window), 237568);
    window.shift_right(), window.insert_right(column);
    IS(digits(window), 723856);
    window.shift_up(), window.insert(9, 1, 0);
    IS(digits(window), 856956);
    window.shift_down(), window.insert_bottom(upper);
    IS(digits(window), 123856);

    hls::LineBuffer<2, 3, int> lines;
    lines.insert_top_row(1, 2), lines.insert_bottom_row(2, 2);
    lines.shift_up(2), lines.insert_top(3, 2);
    IS(10 * lines.getval(0, 2) + lines(1, 2), 23);
    lines.shift_down(2), lines.insert_bottom(4, 2), lines.get_col(column, 2);
    IS(10 * column[0] + column[1], 42);
}
