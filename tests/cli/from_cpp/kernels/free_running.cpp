// has: __attribute__((autorun))
// lacks: io(
// warns: put the kernel at its other end
#include <hls_stream.h>

extern "C" void free_running(hls::stream<unsigned> &in, hls::stream<unsigned> &out) {
#pragma HLS interface ap_ctrl_none port=return
    static unsigned last = 0;
    unsigned value = in.read();
    out.write(value - last);
    last = value;
}
