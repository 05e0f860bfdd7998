// lacks: _kept
#include <hls_stream.h>

extern "C" void endless(const unsigned *seeds, hls::stream<unsigned> &out) {
    static unsigned ring[100];
    static unsigned char at = 0;
    while (true) {
        out.write(ring[at] += seeds[at]);
        at = (at + 1) % 100;
    }
}
