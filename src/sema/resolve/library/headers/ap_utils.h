/* Calls that only constrain the schedule, and printing from hardware. The interpreter keeps program order anyway. */
#ifndef __HLSPORT_AP_UTILS_H
#define __HLSPORT_AP_UTILS_H
#define ap_wait() __hlsport_fence()
#define ap_wait_n(cycles) ((void)(cycles), __hlsport_fence())
#define ap_wait_until(condition) do {} while (!(condition))

#ifdef __cplusplus
namespace hls {
struct __fence_group {
    template <class... Objects> __fence_group(Objects &&...) {}
};
template <unsigned Delay = 1> void fence(const __fence_group &, const __fence_group &) { __hlsport_fence(); }
template <unsigned Delay, class... Objects> void fence(Objects &&...) { __hlsport_fence(); }
// hlsport supplies this one, so that no object has its address taken.
template <class... Objects> void fence(Objects &&...);

inline void print(const char *format) { printf(format); }
template <class Value> void print(const char *format, Value value) { printf(format, value); }
}
#endif
#endif
