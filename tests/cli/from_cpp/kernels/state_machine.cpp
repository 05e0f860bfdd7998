// has: state_kept
#include <hls_stream.h>

extern "C" void pulses(hls::stream<int> &out, bool level) {
    static int state, count;
    if (state == 0 && level) state = 1;
    else if (state == 1 && !level) state = ++count == 6 ? 2 : 0;
    else if (state == 2) { out.write(count); state = count = 0; }
}
