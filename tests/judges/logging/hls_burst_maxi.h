// AMD's model of hls::burst_maxi, with a line on standard error for each call:
//   burst CALL PORT BYTES
// Put this folder before AMD's on the include path.
#pragma once
#define burst_maxi amd_burst_maxi
#include_next <hls_burst_maxi.h>
#undef burst_maxi
#include <stdio.h>
#include <mutex>

namespace hls {
// The model keeps all its requests in one table, and a test bench runs kernels in threads.
inline std::mutex &burst_lock() { static std::mutex lock; return lock; }

template <class Word> class burst_maxi {
    amd_burst_maxi<Word> model;
    Word *port;

    std::unique_lock<std::mutex> log(const char *call, size_t words) {
        std::unique_lock<std::mutex> held(burst_lock());
        fprintf(stderr, "burst %s %p %zu\n", call, (void *)port, words * sizeof(Word));
        return held;
    }

public:
    burst_maxi(Word *port) : model((std::unique_lock<std::mutex>(burst_lock()), port)), port(port) {}
    void read_request(size_t first, unsigned words) { log("read_request", words), model.read_request(first, words); }
    void write_request(size_t first, unsigned words) { log("write_request", words), model.write_request(first, words); }
    Word read() { return log("read", 1), model.read(); }
    template <class... Mask> void write(const Word &word, Mask... mask) { log("write", 1), model.write(word, mask...); }
    void write_response() { log("write_response", 0), model.write_response(); }
};
}
