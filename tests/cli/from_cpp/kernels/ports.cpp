// has: __attribute__((io("packets")))
// warns: I/O channel
#include <ap_axi_sdata.h>

typedef ap_axiu<32, 0, 0, 0> packet_t;

extern "C" void ports(hls::stream<packet_t> &packets, hls::stream<int> &sizes, unsigned *out, int n) {
    int count = 0;
    for (int i = 0; i < n; i++) {
        packet_t packet = packets.read();
        out[i] = packet.data + packet.keep;
        count += packet.last;
    }
    sizes.write(count);
}
