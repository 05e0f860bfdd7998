// Rounds of additions, rotations and exclusive ors on each block.
kernel void block_cipher(global const uint2 *plain, constant uint *keys, global uint2 *sealed, int rounds) {
    uint2 block = plain[get_global_id(0)];
    for (int round = 0; round < rounds; round++) {
        block.x = (rotate(block.x, 24u) + block.y) ^ keys[round & 31];
        block.y = rotate(block.y, 3u) ^ block.x;
    }
    sealed[get_global_id(0)] = block;
}
