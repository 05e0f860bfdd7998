// The search of a dictionary compressor, as one task: hash chains in local memory, and byte comparisons.
#define BUCKETS 1024
#define WINDOW 4096
#define LONGEST 32

kernel void find_matches(global const uchar *restrict text, global uint *restrict matches, int length)
{
    local int newest[BUCKETS], older[WINDOW];
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        newest[bucket] = -1;
    for (int at = 0; at + LONGEST < length; at++) {
        int bucket = (text[at] * 121 + text[at + 1] * 11 + text[at + 2]) % BUCKETS;
        int best = 0, distance = 0, tries = 8;
        for (int other = newest[bucket]; other >= 0 && at - other < WINDOW && tries--; other = older[other % WINDOW]) {
            int same = 0;
            while (same < LONGEST && text[other + same] == text[at + same])
                same++;
            if (same > best) {
                best = same;
                distance = at - other;
            }
        }
        older[at % WINDOW] = newest[bucket];
        newest[bucket] = at;
        matches[at] = best << 16 | distance;
    }
}
