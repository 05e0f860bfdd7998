/* std::array. */
#ifndef __HLSPORT_ARRAY_H
#define __HLSPORT_ARRAY_H
#include <stdint.h>

namespace std {
template <class Element, size_t Length> struct array {
    typedef Element value_type;
    Element elements[Length];

    Element &operator[](size_t index) { return elements[index]; }
    const Element &operator[](size_t index) const { return elements[index]; }
    Element *data() { return elements; }
    Element *begin() { return elements; }
    Element *end() { return elements + Length; }
    const Element *begin() const { return elements; }
    const Element *end() const { return elements + Length; }
    constexpr size_t size() const { return Length; }
    void fill(const Element &value) { for (size_t i = 0; i < Length; i++) elements[i] = value; }
};
}
#endif
