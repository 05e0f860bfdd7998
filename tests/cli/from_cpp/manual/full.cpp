// line 5: a test of how full a stream is
#include <hls_stream.h>

extern "C" void poll(hls::stream<int> &out, int *in) {
    if (!out.full()) out.write(in[0]);
}
