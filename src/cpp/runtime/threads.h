// Each queue of the host, and each free-running kernel, is a thread.
#define HLS_STREAM_THREAD_SAFE
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

namespace hlsport_bench {

typedef std::string Text;
static std::vector<std::thread> awaited;
static bool has_background;

inline void yield() { std::this_thread::yield(); }
inline void now_running(const char *, Text *) {}
inline void spawn(void (*run)(size_t), size_t argument, bool is_awaited, size_t) {
    if (is_awaited) return awaited.emplace_back(run, argument), void();
    std::thread(run, argument).detach();
    has_background = true;
}
inline void run_tasks() {
    for (std::thread &thread : awaited) thread.join();
    // Nothing tells when a free-running kernel has come to rest.
    if (has_background) std::this_thread::sleep_for(std::chrono::milliseconds(500));
}

} // namespace hlsport_bench
