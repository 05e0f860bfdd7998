#include <string.h>
#include "expect.h"

enum Kind { low, middle, high };
struct Header { unsigned version : 4, length : 12; int offset : 5; bool last : 1; Kind kind : 2; short tail; };
struct Crossing { char lead; unsigned a : 20, b : 20; unsigned : 0; unsigned char c : 3, : 2, d : 3; };
struct __attribute__((packed)) Tight { unsigned char a : 3; unsigned b : 29; long c : 64; };
union Word { struct { unsigned sign : 1, rest : 31; }; unsigned whole; };

template <class T> unsigned long bytes(const T &object, int first) {
    unsigned long word = 0;
    memcpy(&word, (const char *)&object + first, 4);
    return word;
}

extern "C" void k(int *out) {
    Header h = {};
    h.version = 21;
    h.length = 0xabc;
    h.offset = -3;
    h.last = 4;
    h.kind = high;
    IS(h.version, 5);
    IS(h.offset, -3);
    IS(h.kind, high);
    IS(bytes(h, 0), 0xbdabc5);
    IS(sizeof(Header), 8);
    IS(h.version - 6 < 0, true);
    IS(h.version += 12, 1);
    IS(h.offset-- + h.length++, 0xab9);
    IS(++h.length, 0xabe);
    h.offset = 15;
    IS(h.offset++, 15);
    IS(h.offset, -16);
    IS((h.version = 2) - 3 < 0, true);
    Crossing c = {0};
    c.a = c.b = 0x12345;
    c.d = 5;
    IS(sizeof c, 12);
    IS(bytes(c, 0), 0x1234500);
    IS(bytes(c, 4), 0x12345);
    IS(bytes(c, 8) & 0xff, 0xa0);
    Tight t[2] = {};
    t[1].b = 3;
    t[1].c = -2;
    IS(sizeof t, 24);
    IS(bytes(t[1], 0) + t[1].c, 22);
    struct { bool is_set : 1; } flag;
    flag.is_set = t[1].b + 1;
    IS(flag.is_set, 1);
    Word w;
    w.whole = 7;
    w.rest <<= 1;
    IS(w.whole + w.sign, 14);
}
