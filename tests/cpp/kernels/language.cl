// What C allows and C++ does not, or reads differently.
#ifndef M_PI
#define M_PI 3
#endif
#define LANES(v) ((v).x + (v).y)
#define FIRST(v) v.x
#define SHIFT(a, n) ((a) << (n))

typedef enum { IDLE, BUSY, DONE } state;
enum sign { MINUS = -1, PLUS = 1 };
typedef struct { int x; float weight; uchar tag[2]; } point;
typedef union { uint bits; float real; } word;
typedef union { struct { float2 low, high; }; float4 all; } halves;

__constant int primes[6] = {[4] = 11, [0] = 2, 3};
__constant short wrapped[] = {0x8000, 70000, 1.5f};
__constant float4 basis[2] = {(float4)(1.0f, 0.0f, 0.0f, 0.0f), {0, 1}};

int index(a, b) int a; int b; { return a * 2 + b; }

int sum(int *values) { return values[0] + values[1]; }

__kernel void read(__global const int *restrict in, __global int *restrict out, __global float4 *restrict wide, int n)
{
    int new = in[0], class = in[1];
    state now = in[2] & 1;
    enum sign way = new < 0 ? MINUS : PLUS;
    now++;
    out[0] = new * way + class + now;

    point p = {.weight = class, .x = new, .tag = {new, 300}};
    word w = {.real = p.weight};
    const int pair[2] = {new, p.weight};
    void *untyped = &p;
    int *first = untyped;
    out[1] = *first + p.tag[0] + p.tag[1] + (w.bits >> 23) + sum(pair) + index(n, 1);
    out[2] = SHIFT(new, n) + SHIFT(class, 2) + (class >> 33) + primes[n & 3] + primes[4] + wrapped[n & 1];

    float4 v = wide[0] + basis[n & 1];
    int4 order = v < v.wzyx;
    v.xy = v.zw * 2;
    v.hi.x += LANES(v) + FIRST(v) + FIRST(p);
    wide[1] = order ? v : (float4)(v.lo, 0x1.8p-1f, n * M_PI);
    out[3] = order.s0 + any(order) + vec_step(v) + sizeof('a') + (float2)(n).y + abs(new) / 2 + clz(n ? p.tag[0] : p.tag[1]);
    wide[2] = convert_float4(convert_uchar4_sat_rte(v * 100) + (uchar4)(200)) + exp(clamp(v, -4.0f, 4.0f)) + dot(v, v);

    halves both;
    both.all = v;
    wide[3] = (float4)(both.high, both.low);

    switch (n & 1) {
    case 0:;
        const int twice = n * 2;
        out[4] = twice;
        break;
    default:
        out[4] = (half)(n & 1023) * 0.1h * 100;
    }
}
