// A Feistel cipher with a key schedule in a private array, a table of substitutions and rotations.
#define ROUNDS 24

static uint substitute(uint x, global const uchar *box)
{
    return box[x & 255] | box[x >> 8 & 255] << 8 | box[x >> 16 & 255] << 16 | (uint)box[x >> 24] << 24;
}

kernel void encrypt(global const uint2 *restrict plain, global const uchar *restrict box,
                    global uint2 *restrict cipher, uint key)
{
    uint keys[ROUNDS];
    keys[0] = key ^ (uint)get_global_id(0);
    for (int round = 1; round < ROUNDS; round++)
        keys[round] = rotate(keys[round - 1], 7u) * 0x2C1B3C6Du + round;
    uint2 block = plain[get_global_id(0)];
    for (int round = 0; round < ROUNDS; round++) {
        uint mixed = substitute(block.y + keys[round], box);
        block = (uint2)(block.y, block.x ^ mixed ^ rotate(mixed, 11u) ^ rotate(mixed, 21u));
    }
    cipher[get_global_id(0)] = block;
}
