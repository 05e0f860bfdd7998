/* The two memories of Vivado's video library. Row 0 is the top and column 0 the left. */
#ifndef __HLSPORT_HLS_VIDEO_H
#define __HLSPORT_HLS_VIDEO_H
#include <ap_axi_sdata.h>
#include <hls_math.h>
#include <hls_stream.h>

namespace hls {
template <int ROWS, int COLS, class T> struct Window {
    T val[ROWS][COLS];
    Window() {}
    T &getval(int row, int col) { return val[row][col]; }
    T &operator()(int row, int col) { return val[row][col]; }

    /* The row or column that is vacated keeps its pixels. */
    void shift_pixels_left() {
        for (int col = 1; col < COLS; col++) {
            #pragma HLS unroll
            move_column(col, col - 1);
        }
    }
    void shift_pixels_right() {
        for (int col = COLS - 2; col >= 0; col--) {
            #pragma HLS unroll
            move_column(col, col + 1);
        }
    }
    void shift_pixels_up() {
        for (int row = 1; row < ROWS; row++) {
            #pragma HLS unroll
            insert_row(val[row], row - 1);
        }
    }
    void shift_pixels_down() {
        for (int row = ROWS - 2; row >= 0; row--) {
            #pragma HLS unroll
            insert_row(val[row], row + 1);
        }
    }
    void insert_pixel(T pixel, int row, int col) { val[row][col] = pixel; }
    void insert_row(T pixels[COLS], int row) {
        for (int col = 0; col < COLS; col++) {
            #pragma HLS unroll
            val[row][col] = pixels[col];
        }
    }
    void insert_col(T pixels[ROWS], int col) {
        for (int row = 0; row < ROWS; row++) {
            #pragma HLS unroll
            val[row][col] = pixels[row];
        }
    }
    void insert_top_row(T pixels[COLS]) { insert_row(pixels, 0); }
    void insert_bottom_row(T pixels[COLS]) { insert_row(pixels, ROWS - 1); }
    void insert_left_col(T pixels[ROWS]) { insert_col(pixels, 0); }
    void insert_right_col(T pixels[ROWS]) { insert_col(pixels, COLS - 1); }

    /* The older names. Those that insert at an edge mean the opposite edge. */
    void shift_left() { shift_pixels_left(); }
    void shift_right() { shift_pixels_right(); }
    void shift_up() { shift_pixels_up(); }
    void shift_down() { shift_pixels_down(); }
    void insert(T pixel, int row, int col) { val[row][col] = pixel; }
    void insert_top(T pixels[COLS]) { insert_row(pixels, ROWS - 1); }
    void insert_bottom(T pixels[COLS]) { insert_row(pixels, 0); }
    void insert_left(T pixels[ROWS]) { insert_col(pixels, COLS - 1); }
    void insert_right(T pixels[ROWS]) { insert_col(pixels, 0); }

  private:
    void move_column(int from, int to) {
        for (int row = 0; row < ROWS; row++) {
            #pragma HLS unroll
            val[row][to] = val[row][from];
        }
    }
};

template <int ROWS, int COLS, class T, int RESHAPE = 0> struct LineBuffer {
    T val[ROWS][COLS];
    LineBuffer() {}
    T &getval(int row, int col) { return val[row][col]; }
    T &operator()(int row, int col) { return val[row][col]; }

    void shift_pixels_up(int col) {
        for (int row = 1; row < ROWS; row++) {
            #pragma HLS unroll
            val[row - 1][col] = val[row][col];
        }
    }
    void shift_pixels_down(int col) {
        for (int row = ROWS - 2; row >= 0; row--) {
            #pragma HLS unroll
            val[row + 1][col] = val[row][col];
        }
    }
    void get_col(T pixels[ROWS], int col) {
        for (int row = 0; row < ROWS; row++) {
            #pragma HLS unroll
            pixels[row] = val[row][col];
        }
    }
    void insert_top_row(T pixel, int col) { val[0][col] = pixel; }
    void insert_bottom_row(T pixel, int col) { val[ROWS - 1][col] = pixel; }

    /* The older names, as in Window. */
    void shift_up(int col) { shift_pixels_up(col); }
    void shift_down(int col) { shift_pixels_down(col); }
    void insert_top(T pixel, int col) { val[ROWS - 1][col] = pixel; }
    void insert_bottom(T pixel, int col) { val[0][col] = pixel; }
};
}
#endif
