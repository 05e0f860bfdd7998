// warns: the kernel waits at its write instead
// has: write_channel_intel(out
#include <hls_stream.h>

extern "C" void forward(hls::stream<int> &in, hls::stream<int> &out) {
    if (!in.empty() && !out.full()) out.write(in.read() ^ 1);
}
