// line 4: skip_exit_check
extern "C" void fill(int *out, int n) {
    for (int i = 0; i < n; i++) {
#pragma HLS unroll factor=4 skip_exit_check
        out[i] = i;
    }
}
