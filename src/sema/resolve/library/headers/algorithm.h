/* The usual parts of <algorithm>, <numeric>, <functional> and <utility>. */
#ifndef __HLSPORT_ALGORITHM_H
#define __HLSPORT_ALGORITHM_H
#include <endian.h>

namespace std {
// These give values, so that they can be folded, where the standard's give references.
template <class T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }

template <class T> void swap(T &a, T &b) {
    T old = a;
    a = b;
    b = old;
}

template <class T> T &&move(T &value) { return static_cast<T &&>(value); }

template <class Iterator, class T> void fill(Iterator first, Iterator last, const T &value) {
    for (; first != last; ++first) *first = value;
}

template <class From, class To> To copy(From first, From last, To to) {
    for (; first != last; ++first, ++to) *to = *first;
    return to;
}

template <class Iterator, class T> T accumulate(Iterator first, Iterator last, T sum) {
    for (; first != last; ++first) sum = sum + *first;
    return sum;
}

template <class First, class Second, class Result> struct binary_function {};

template <class First, class Second> struct pair {
    First first;
    Second second;
    pair() : first(), second() {}
    pair(const First &one, const Second &other) : first(one), second(other) {}
};
template <class First, class Second> pair<First, Second> make_pair(First one, Second other) {
    return pair<First, Second>(one, other);
}
}
#endif
