// Volatile and packed objects, and a bool that becomes a vector.
typedef struct { int ready; short payload[3]; float2 point; } Slot;
typedef struct { int plain; volatile int flag; } Mixed;

#pragma pack(push, 2)
typedef struct { char tag; int count; } Tight;
#pragma pack(pop)
typedef enum __attribute__((packed)) { OFF, ON } Switch;
enum Level { LOW, HIGH = 300 } __attribute__((packed));
typedef struct { Switch state; enum Level level; char last; } Small;

kernel void copy_slots(volatile global Slot *restrict slots, global volatile int4 *restrict quads, global Mixed *restrict mixed)
{
    Slot own = slots[0];
    own.ready += slots[1].ready + slots[1].payload[2];
    slots[2] = own;
    slots[3].point = slots[0].point;
    quads[0] += quads[1].wzyx;
    quads[2].y = quads[3].x + quads[3].hi.x;
    mixed[1] = mixed[0];
    volatile global int *flag = &mixed[2].flag;
    *flag += 1;
}

kernel void unpack(global const Tight *restrict tight, global const Small *restrict small, global int4 *restrict out)
{
    out[0] = (int4)(tight[1].count, small[2].last, small[1].level + small[3].state, (int)(sizeof(Tight) + sizeof(Small)));
    bool is_odd = tight[0].tag & 1;
    out[1] = (int4)is_odd;
    out[2] = (int4)(is_odd);
    out[3] = is_odd;
}

typedef struct __attribute__((packed)) { char tag; short2 pair; } Odd;

kernel void odd_pairs(global const Odd *restrict in, global int *restrict out)
{
    out[0] = in[1].pair.y + in[2].tag + (int)sizeof(Odd);
}
