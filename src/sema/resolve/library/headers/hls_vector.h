/* A fixed number of elements, with operators that work on each. */
#ifndef __HLSPORT_HLS_VECTOR_H
#define __HLSPORT_HLS_VECTOR_H
#include <assert.h>
#include <stdint.h>

#define __HLSPORT_EACH(first) for (size_t i = first; i < Length; i++)
#define __HLSPORT_OPERATOR(op, update)                                           \
    vector &operator update(const vector &other) {                               \
        __HLSPORT_EACH(0) elements[i] update other.elements[i];                  \
        return *this;                                                            \
    }                                                                            \
    friend vector operator op(vector left, const vector &right) { return left update right; }
#define __HLSPORT_REDUCTION(name, update)                                        \
    Element name() const {                                                       \
        Element result = elements[0];                                            \
        __HLSPORT_EACH(1) result update elements[i];                             \
        return result;                                                           \
    }
#define __HLSPORT_COMPARISON(op)                                                 \
    friend bool operator op(const vector &left, const vector &right) {           \
        size_t i = 0;                                                            \
        while (i + 1 < Length && left.elements[i] == right.elements[i]) i++;     \
        return left.elements[i] op right.elements[i];                            \
    }
#define __HLSPORT_STEP(op)                                                       \
    vector &operator op() {                                                      \
        __HLSPORT_EACH(0) op elements[i];                                        \
        return *this;                                                            \
    }                                                                            \
    vector operator op(int) {                                                    \
        vector old = *this;                                                      \
        op *this;                                                                \
        return old;                                                              \
    }

namespace hls {
// It is aligned to the largest power of two that divides its size.
template <class Element, size_t Length> struct alignas((sizeof(Element) * Length) & -(sizeof(Element) * Length)) vector {
    typedef Element value_type;
    Element elements[Length];

    vector() = default;
    vector(const Element &all) { __HLSPORT_EACH(0) elements[i] = all; }
    template <class First, class Second, class... Rest>
    vector(First first, Second second, Rest... rest) {
        static_assert(sizeof...(Rest) + 2 == Length, "a vector needs a value for each element");
        fill_from(0, first, second, rest...);
    }
    void fill_from(size_t) {}
    template <class First, class... Rest> void fill_from(size_t index, First first, Rest... rest) {
        elements[index] = first;
        fill_from(index + 1, rest...);
    }

    Element &operator[](size_t index) { return elements[index]; }
    const Element &operator[](size_t index) const { return elements[index]; }
    Element *begin() { return elements; }
    Element *end() { return elements + Length; }
    const Element *begin() const { return elements; }
    const Element *end() const { return elements + Length; }
    size_t size() const { return Length; }

    __HLSPORT_OPERATOR(+, +=) __HLSPORT_OPERATOR(-, -=) __HLSPORT_OPERATOR(*, *=) __HLSPORT_OPERATOR(/, /=)
    __HLSPORT_OPERATOR(%, %=) __HLSPORT_OPERATOR(&, &=) __HLSPORT_OPERATOR(|, |=) __HLSPORT_OPERATOR(^, ^=)
    __HLSPORT_OPERATOR(<<, <<=) __HLSPORT_OPERATOR(>>, >>=)
    __HLSPORT_REDUCTION(reduce_add, +=) __HLSPORT_REDUCTION(reduce_mult, *=) __HLSPORT_REDUCTION(reduce_and, &=)
    __HLSPORT_REDUCTION(reduce_or, |=) __HLSPORT_REDUCTION(reduce_xor, ^=)
    __HLSPORT_COMPARISON(==) __HLSPORT_COMPARISON(!=) __HLSPORT_COMPARISON(<) __HLSPORT_COMPARISON(<=)
    __HLSPORT_COMPARISON(>) __HLSPORT_COMPARISON(>=)
    __HLSPORT_STEP(++) __HLSPORT_STEP(--)
};
}
#endif
