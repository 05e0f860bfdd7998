// has: ushort bits_0;
// has: (packet->bits_0 >> 3) & 0x1fff
struct Packet {
    unsigned kind : 3, length : 13;
    int delta : 7;
    bool is_last : 1;
    int payload;
};

extern "C" void forward(Packet *packets, int count) {
    for (int i = 0; i < count; i++) {
        Packet &packet = packets[i];
        packet.payload = packet.delta * packet.kind / 2;
        packet.length += packet.kind;
        packet.payload += packet.kind++;
        packet.is_last = i + 1 == count;
    }
}
