// The Miller-Rabin test: 64-bit products and remainders, under branches that differ between work-items.
static ulong power(ulong base, ulong exponent, ulong modulus)
{
    ulong result = 1;
    for (; exponent > 0; exponent >>= 1) {
        if (exponent & 1)
            result = result * base % modulus;
        base = base * base % modulus;
    }
    return result;
}

kernel void count_witnesses(global const uint *restrict numbers, global uchar *restrict witnesses, int bases)
{
    ulong n = numbers[get_global_id(0)] | 1, odd = n - 1;
    int twos = 0, found = 0;
    for (; odd % 2 == 0; odd /= 2)
        twos++;
    for (int base = 2; base < bases + 2; base++) {
        ulong x = power(base, odd, n);
        bool passes = x == 1 || x == n - 1;
        for (int square = 1; square < twos && !passes; square++) {
            x = x * x % n;
            passes = x == n - 1;
        }
        found += !passes;
    }
    witnesses[get_global_id(0)] = found;
}
