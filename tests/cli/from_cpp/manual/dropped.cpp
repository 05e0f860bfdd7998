// line 6: a test of how full a stream is
#include <hls_stream.h>

extern "C" void offer(hls::stream<int> &out, int *in, int n) {
    for (int i = 0; i < n; i++)
        if (!out.full()) out.write(in[i]);
}
