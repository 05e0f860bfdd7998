// Pointers that Vitis cannot have: casts to and from vectors, `void *`, unions and very large structs.
typedef struct { int id; short parts[4][20]; int4 corner; } record;
typedef union { uint whole; uchar bytes[4]; } either;

int4 sum_of(global const int4 *quads, int count)
{
    int4 sum = 0;
    while (count-- > 0)
        sum ^= *quads++;
    return sum;
}

kernel void as_vectors(global const int *restrict in, global int *restrict out, int n)
{
    global int4 *quads = (global int4 *)out + 1;
    for (int i = 0; i < n; i++) {
        quads[i] = ((global const int4 *)in)[i].wzyx;
        quads[i] ^= 5;
        quads[i].y--;
    }
    *(quads - 1) = sum_of((global const int4 *)in, n);
}

kernel void as_lanes(global uint4 *restrict data, global const uchar4 *restrict pixels, uint at)
{
    uint4 tile[2] = {data[0], data[1]};
    uint *flat = (uint *)tile;
    flat[at % 8] ^= ((global const uint *)pixels)[at % 3];
    ((global uint8 *)data)[1] = *(uint8 *)tile;
    ((global uchar *)data)[at % 16] = as_uchar8(tile[1].xy).s5 + as_short2(pixels[0]).y;
}

kernel void records(global record *restrict all, global either *restrict words, global void *restrict rest, uint at)
{
    record first = all[0];
    first.parts[at % 4][3] = all[1].parts[1][at % 20] ^ words[1].bytes[at % 4];
    all[1] = first;
    all[0].corner ^= all[1].corner.x;
    words[0] = words[2];
    ((global int *)rest)[1] = all->id;
}
