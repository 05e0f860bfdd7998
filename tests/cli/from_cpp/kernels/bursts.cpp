// lacks: burst_maxi
#include <hls_burst_maxi.h>

static unsigned next(hls::burst_maxi<unsigned> port) { return port.read(); }

extern "C" void bursts(hls::burst_maxi<unsigned> in, hls::burst_maxi<unsigned> out, int gain) {
    in.read_request(5, 2);
    in.read_request(1, 3);
    out.write_request(2, 5);
    for (int i = 0; i < 5; i++) out.write(next(in) * gain);
    out.write_response();
}
