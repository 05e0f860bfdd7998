// One task: a CRC, bit by bit, and a rolling sum for each block.
kernel void checksums(global const uchar *bytes, global uint *sums, int blocks) {
    for (int block = 0; block < blocks; block++) {
        uint crc = ~0u, low = 1, high = 0;
        for (int i = 0; i < 512; i++) {
            uchar byte = bytes[block * 512 + i];
            crc ^= byte;
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
            low = (low + byte) % 65521;
            high = (high + low) % 65521;
        }
        sums[block] = ~crc ^ (high << 16 | low);
    }
}
