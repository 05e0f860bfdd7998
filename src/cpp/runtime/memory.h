//@ rounding
enum class rounding { usual, nearest, zero, up, down };
//@ convert
#include <cmath>
template <class To, bool Saturate, rounding Mode> struct convert_lane {
    template <class From> static To of(From x) { return from(x, std::is_integral<From>(), std::is_integral<To>()); }

    template <class From> static To from(From x, std::true_type, std::true_type) {
        return Saturate ? saturated<To>(x) : To(x);
    }
    template <class From> static To from(From x, std::false_type, std::true_type) {
        const auto wide = +x;
        const auto whole = Mode == rounding::nearest ? std::rint(wide) : Mode == rounding::up ? std::ceil(wide)
            : Mode == rounding::down ? std::floor(wide) : wide;
        if (!Saturate) return To(whole);
        return whole != whole ? To(0) : whole <= decltype(whole)(limits<To>::least) ? To(limits<To>::least)
            : whole >= decltype(whole)(limits<To>::most) ? To(limits<To>::most) : To(whole);
    }
    template <class From, class IsInteger> static To from(From x, IsInteger is_integer, std::false_type) {
        const To nearest = To(x);
        if (Mode == rounding::usual || Mode == rounding::nearest) return nearest;
        const int excess = compare(nearest, x, is_integer) * (x < From(0) ? -1 : 1);
        const bool outwards = Mode == (x < From(0) ? rounding::down : rounding::up);
        return (outwards ? excess < 0 : excess > 0) ? neighbour(nearest, outwards) : nearest;
    }
    template <class From> static int compare(double a, From b, std::false_type) { return (a > b) - (a < b); }
    template <class From> static int compare(double a, From b, std::true_type) {
        if (a >= double(limits<From>::most) + 1) return 1;
        return a < double(limits<From>::least) ? -1 : (From(a) > b) - (From(a) < b);
    }
};
template <class To, bool Saturate, rounding Mode, class From> To convert(From x) {
    return lanewise<convert_lane<lane_of<To>, Saturate, Mode>>(number<From>(x));
}
//@ load_lanes
template <int Lanes, class Lane> vec<std::remove_cv_t<Lane>, Lanes> load_lanes(Lane *from) {
    vec<std::remove_cv_t<Lane>, Lanes> vector = 0;
    for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
        vector.s[i] = from[i];
    }
    return vector;
}
//@ store_lanes
template <int Lanes, class Value, class Lane> void store_lanes(Value value, Lane *to) {
    for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
        to[i] = lane(value, i);
    }
}
//@ OCL_ATOMIC
// A kernel's work-items run one after another, so nothing comes between the read and the write.
#define OCL_ATOMIC(name, formula) template <class Cell, class Operand = int, class... Order> \
    std::remove_cv_t<Cell> name(Cell *cell, Operand operand = 1, Order...) { \
        const std::remove_cv_t<Cell> old = *cell, value = operand; \
        *cell = formula; \
        return old; \
    }
//@ async_work_group_strided_copy
// The stride applies to the side in global memory.
template <class To, class From>
event_t async_work_group_strided_copy(To *to, From *from, size_t count, size_t stride, event_t event, bool to_global) {
    for (size_t i = 0; i < count; i++) {
#pragma HLS pipeline II=1
        to[to_global ? i * stride : i] = from[to_global ? i : i * stride];
    }
    return event;
}
//@ async_work_group_copy
template <class To, class From> event_t async_work_group_copy(To *to, From *from, size_t count, event_t event) {
    for (size_t i = 0; i < count; i++) {
#pragma HLS pipeline II=1
        to[i] = from[i];
    }
    return event;
}
//@ LOCAL_ARGUMENT_BYTES
// The memory behind a `__local` argument that declares no size.
#ifndef LOCAL_ARGUMENT_BYTES
#define LOCAL_ARGUMENT_BYTES 16384
#endif
//@ OCL_REQUIRE
#include <assert.h>
// Vitis takes an assertion as a promise. So in hardware, a kernel that gets too large a size returns at once.
#if defined(__SYNTHESIS__) && !defined(__hlsport__)
#define OCL_REQUIRE(condition) if (!(condition)) return
#else
#define OCL_REQUIRE(condition) assert(condition)
#endif
//@ wait_group_events
inline void wait_group_events(int, const event_t *) {}
//@ prefetch
inline void prefetch(const volatile void *, size_t) {}
//@ fence
#include <ap_utils.h> // synthesis only
// Keeps the stream and memory accesses before it ahead of those after it.
inline void fence() {
#pragma HLS inline
#ifdef __SYNTHESIS__
    ap_wait();
#endif
}
