// line 5: a test of how full a stream is
#include <hls_stream.h>

extern "C" void poll(hls::stream<int> &out, int *in, int *dropped) {
    if (!out.full()) out.write(in[0]);
    else dropped[0] = 1;
}
