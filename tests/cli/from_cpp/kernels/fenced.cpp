// has: mem_fence(
// has: (reset, &ahead->is_held)
#include <hls_directio.h>
#include <hls_fence.h>

extern "C" void publish(int *data, hls::stream<int> &done, hls::ap_hs<int> &reset) {
    data[0] = reset.valid() ? reset.read() : 0;
    hls::fence(data, done);
    done.write(1);
}
