// has: Window
#include <hls_video.h>

void dilate(const unsigned char in[8 * 8], unsigned char out[8 * 8]) {
    static hls::LineBuffer<3, 8, unsigned char> lines;
    static hls::Window<3, 3, unsigned char> window;
    for (int at = 0; at < 8 * 8; at++) {
#pragma HLS pipeline II=1
        unsigned char column[3], most = 0;
        lines.shift_pixels_up(at % 8);
        lines.insert_bottom_row(in[at], at % 8);
        lines.get_col(column, at % 8);
        window.shift_pixels_left();
        window.insert_right_col(column);
        for (int row = 0; row < 3; row++)
            for (int col = 0; col < 3; col++)
                if (window(row, col) > most) most = window.getval(row, col);
        out[at] = most;
    }
}
