// Operands whose order decides the result.
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel int words __attribute__((depth(16)));

int next(void) { return read_channel_intel(words); }
int weigh(int a, int b, int c) { return a + 3 * b + 7 * c; }
int advance(int *at) { return ++*at; }

kernel void feed(global const int *restrict in, int rounds)
{
    for (int i = 0; i < 11 * (rounds & 3); i++)
        write_channel_intel(words, in[i] + i);
}

kernel void combine(global int *restrict out, int rounds)
{
    int at = 0;
    for (int i = 0; i < (rounds & 3); i++) {
        out[8 * i] = weigh(read_channel_intel(words), next(), read_channel_intel(words));
        out[8 * i + 1] = i & 1 ? weigh(next(), next(), 0) : next() - 2 * next();
        out[8 * i + 2 + (next() & 1)] = next();
        int plain = 5, later = weigh(next(), plain, next());
        for (int once = weigh(next(), next(), 1), k = 0; k < 1; k++)
            out[8 * i + 4] = once + later;
        out[8 * i + 5] = weigh(at, advance(&at), at);
    }
}
