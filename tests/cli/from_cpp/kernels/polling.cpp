// has: link_is_empty
#include <hls_stream.h>

static unsigned drain(hls::stream<unsigned> &from) {
    unsigned total = 0;
    while (!from.empty()) total = 3 * total + from.read();
    return total;
}

extern "C" void polling(const unsigned *in, unsigned *out, int n) {
    hls::stream<unsigned, 8> link, spare;
    for (int i = 0; i < (n & 3); i++) link << in[i];
    unsigned first = 7, second = 9;
    out[0] = link.read_nb(first) + first;
    out[1] = drain(link);
    if (n & 4) spare.write_nb(n);
    out[2] = spare.read_nb(second) + second;
}
