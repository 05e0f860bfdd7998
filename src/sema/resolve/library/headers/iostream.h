/* Synthesis drops what is written to a C++ stream, and so do these. */
#ifndef __HLSPORT_IOSTREAM_H
#define __HLSPORT_IOSTREAM_H
#include <algorithm>

namespace std {
struct ostream {
    template <class Value> ostream &operator<<(const Value &) { return *this; }
};
static ostream cout, cerr;
enum __manipulator { endl, flush, dec, hex, oct, fixed, scientific, left, right, showbase, boolalpha };
inline __manipulator setfill(char) { return flush; }
inline __manipulator setw(int) { return flush; }
inline __manipulator setprecision(int) { return flush; }
}
#endif
