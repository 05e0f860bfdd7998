/* The usual parts of <algorithm> and <utility>. The parentheses keep a user's macros off the names. */
#ifndef __HLSPORT_ALGORITHM_H
#define __HLSPORT_ALGORITHM_H
#include <stdint.h>

namespace std {
template <class T> constexpr const T &(min)(const T &a, const T &b) { return b < a ? b : a; }
template <class T> constexpr const T &(max)(const T &a, const T &b) { return a < b ? b : a; }

template <class T> void(swap)(T &a, T &b) {
    T old = a;
    a = b;
    b = old;
}

template <class Iterator, class T> void(fill)(Iterator first, Iterator last, const T &value) {
    for (; first != last; ++first) *first = value;
}

template <class From, class To> To(copy)(From first, From last, To to) {
    for (; first != last; ++first, ++to) *to = *first;
    return to;
}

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
