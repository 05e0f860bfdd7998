//@ uchar
typedef unsigned char uchar;
//@ ushort
typedef unsigned short ushort;
//@ uint
typedef unsigned int uint;
//@ ulong
typedef unsigned long ulong;
//@ size_t
typedef unsigned long size_t;
//@ uintptr_t
typedef unsigned long uintptr_t;
//@ intptr_t
typedef long intptr_t;
//@ ptrdiff_t
typedef long ptrdiff_t;
//@ event_t
typedef unsigned long event_t;
//@ assert
#include <assert.h>
//@ printf
#include <stdio.h>
//@ NULL
#include <stddef.h>
//@ conditional_t enable_if_t is_same is_integral is_signed is_enum remove_cv_t remove_const_t underlying_type_t
#include <type_traits>
//@ HLS_PRAGMA
// A pragma for use inside a macro.
#define HLS_PRAGMA_TEXT(text) _Pragma(#text)
#define HLS_PRAGMA(text) HLS_PRAGMA_TEXT(HLS text)
//@ enum_value
// In C a variable of an enum type is a plain integer.
template <class Enum> using enum_value = std::underlying_type_t<Enum>;
//@ integer
template <int Bytes, bool Signed> using integer =
    std::conditional_t<Bytes == 1, std::conditional_t<Signed, char, uchar>,
    std::conditional_t<Bytes == 2, std::conditional_t<Signed, short, ushort>,
    std::conditional_t<Bytes <= 4, std::conditional_t<Signed, int, uint>,
    std::conditional_t<Signed, long, ulong>>>>;
//@ bits_of
template <class Lane> using bits_of = integer<sizeof(Lane), false>;
//@ reinterpret
template <class To, class From> To reinterpret(From from) {
    static_assert(sizeof(To) == sizeof(From), "as_type needs types of one size");
    union { From from; To to; } both = {from};
    return both.to;
}
//@ neighbour
// The next number of a floating-point type, away from zero or towards it.
template <class Real> Real neighbour(Real x, bool outwards) {
    return reinterpret<Real>(bits_of<Real>(reinterpret<bits_of<Real>>(x) + (outwards ? 1 : -1)));
}
//@ OCL_COMPOUND_ASSIGNMENTS
// Compound assignments for a class that converts to and from a number.
#define OCL_COMPOUND(Self, op) \
    template <class Other> Self &operator op##=(Other other) { return *this = Self(*this op other); }
#define OCL_COMPOUND_ASSIGNMENTS(Self) \
    OCL_COMPOUND(Self, +) OCL_COMPOUND(Self, -) OCL_COMPOUND(Self, *) OCL_COMPOUND(Self, /) \
    OCL_COMPOUND(Self, %) OCL_COMPOUND(Self, &) OCL_COMPOUND(Self, |) OCL_COMPOUND(Self, ^) \
    OCL_COMPOUND(Self, <<) OCL_COMPOUND(Self, >>) \
    Self &operator++() { return *this += 1; } \
    Self &operator--() { return *this -= 1; } \
    Self operator++(int) { Self old = *this; *this += 1; return old; } \
    Self operator--(int) { Self old = *this; *this -= 1; return old; }
//@ half
// Computes as a float. The port rounds each result by converting it back.
struct half {
    ushort bits;
    half() = default;
    half(double value) {
        const ulong wide = reinterpret<ulong>(value), fraction = wide & ((1ul << 52) - 1);
        const int exponent = int(wide >> 52 & 0x7ff) - 1023;
        bits = wide >> 63 << 15;
        if (exponent > 15) {
            bits |= exponent == 1024 && fraction ? 0x7e00 : 0x7c00;
        } else if (exponent >= -25) {
            const int dropped = exponent < -14 ? 28 - exponent : 42;
            const ulong whole = fraction | 1ul << 52;
            const ulong rounded = (whole + (1ul << (dropped - 1)) - 1 + (whole >> dropped & 1)) >> dropped;
            bits |= (exponent < -14 ? 0 : (exponent + 14) << 10) + rounded;
        }
    }
    operator float() const {
        const uint exponent = bits >> 10 & 31, fraction = bits & 1023;
        const float size = exponent == 0 ? fraction / 16777216.0f
            : reinterpret<float>((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
        return bits >> 15 ? -size : size;
    }
    OCL_COMPOUND_ASSIGNMENTS(half)
};
//@ exact_int
// An integer that wraps at `Bits` bits. The port wraps each result by converting it back.
template <int Bits, bool Signed> struct exact_int {
    typedef integer<(Bits + 7) / 8, Signed> Stored;
    Stored value;
    exact_int() = default;
    template <class From> constexpr exact_int(From from)
        : value(integer<8, Signed>(ulong(long(from)) << (64 - Bits)) >> (64 - Bits)) {}
    constexpr operator Stored() const { return value; }
    OCL_COMPOUND_ASSIGNMENTS(exact_int)
};
//@ wide_int
#include <ap_int.h>
#include <type_traits>
// The same beyond 64 bits. Vitis takes up to 1,024 bits, or as many as the macro `AP_INT_MAX_W` says.
template <int Bits, bool Signed> using wide_int = std::conditional_t<Signed, ap_int<Bits>, ap_uint<Bits>>;
//@ vec shape lane_of with_lanes lane
template <class Lane, int Lanes> struct vec;

template <class Type> struct shape { typedef Type element; static const int lanes = 1; };
template <class Lane, int Lanes> struct shape<vec<Lane, Lanes>> { typedef Lane element; static const int lanes = Lanes; };
template <class Type> using lane_of = typename shape<Type>::element;
template <class Lane, int Lanes> using with_lanes = std::conditional_t<Lanes == 1, Lane, vec<Lane, Lanes>>;

// One lane of a vector. A scalar stands for all lanes.
template <class Scalar> Scalar lane(Scalar scalar, int) { return scalar; }
template <class Lane, int Lanes> Lane lane(const vec<Lane, Lanes> &vector, int at) { return vector.s[at]; }

// Some lanes of a vector, as the target of an assignment. Vitis follows its reference because all of it is inlined.
template <class Whole, int Lanes> struct some_lanes {
    typedef vec<lane_of<Whole>, Lanes> Value;
    Whole &whole;
    int at[Lanes];
    Value get() const {
#pragma HLS inline
        Value value;
        for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
            value.s[i] = whole.s[at[i]];
        }
        return value;
    }
    Value operator=(Value value) {
#pragma HLS inline
        for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
            whole.s[at[i]] = value.s[i];
        }
        return value;
    }
#define OCL_UPDATE(op) template <class Other> Value operator op##=(Other other) { _Pragma("HLS inline") return *this = get() op other; }
    OCL_UPDATE(+) OCL_UPDATE(-) OCL_UPDATE(*) OCL_UPDATE(/) OCL_UPDATE(%)
    OCL_UPDATE(&) OCL_UPDATE(|) OCL_UPDATE(^) OCL_UPDATE(<<) OCL_UPDATE(>>)
#undef OCL_UPDATE
    Value operator++() { _Pragma("HLS inline") return *this += 1; }
    Value operator--() { _Pragma("HLS inline") return *this -= 1; }
    Value operator++(int) { _Pragma("HLS inline") return (*this += 1) - 1; }
    Value operator--(int) { _Pragma("HLS inline") return (*this -= 1) + 1; }
};

// Laid out as in OpenCL, where three lanes take the room of four.
template <class Lane, int Lanes> struct alignas(sizeof(Lane) * (Lanes == 3 ? 4 : Lanes)) vec {
    Lane s[Lanes == 3 ? 4 : Lanes];

    vec() = default;
    template <class Scalar, class = decltype(Lane(Scalar()))> constexpr vec(Scalar scalar) : s() {
        for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
            s[i] = Lane(scalar);
        }
    }
    template <class First, class Second, class... Rest> constexpr vec(First first, Second second, Rest... rest) : s() {
        fill<0>(first, second, rest...);
    }

    constexpr Lane &operator[](int i) { return s[i]; }
    constexpr const Lane &operator[](int i) const { return s[i]; }
    volatile Lane &operator[](int i) volatile { return s[i]; }
    const volatile Lane &operator[](int i) const volatile { return s[i]; }
    // `v.zx` is `v.pick(2, 0)`, and `v.at(2, 0)` where it is assigned to.
    template <class... At> constexpr vec<Lane, sizeof...(At)> pick(At... at) const { return {s[at]...}; }
    template <class... At> some_lanes<vec, sizeof...(At)> at(At... at) { _Pragma("HLS inline") return {*this, {at...}}; }

private:
    template <int At> constexpr void fill() { static_assert(At == Lanes, "wrong number of lanes"); }
    template <int At, class Scalar, class... Rest> constexpr void fill(Scalar scalar, Rest... rest) {
        s[At] = Lane(scalar);
        fill<At + 1>(rest...);
    }
    template <int At, int Count, class... Rest> constexpr void fill(vec<Lane, Count> part, Rest... rest) {
        for (int i = 0; i < Count; i++) {
#pragma HLS unroll
            s[At + i] = part.s[i];
        }
        fill<At + Count>(rest...);
    }
};

// The vector among two operands. Operators do not apply if there is none.
template <class Left, class Right> using either_vector = std::enable_if_t<
    (shape<Left>::lanes > 1 || shape<Right>::lanes > 1), std::conditional_t<(shape<Left>::lanes > 1), Left, Right>>;
template <class Vector> using truth_vector = vec<integer<sizeof(lane_of<Vector>), true>, shape<Vector>::lanes>;

#define OCL_OPERATOR(op, Result, formula) \
    template <class Left, class Right, class Vector = either_vector<Left, Right>> \
    Result operator op(const Left &left, const Right &right) { \
        Result result = 0; \
        for (int i = 0; i < shape<Vector>::lanes; i++) { \
            _Pragma("HLS unroll") \
            const lane_of<Vector> a = lane(left, i), b = lane(right, i); \
            result.s[i] = formula; \
        } \
        return result; \
    }
#define OCL_ARITHMETIC(op, formula) OCL_OPERATOR(op, Vector, formula) \
    template <class Lane, int Lanes, class Right> \
    vec<Lane, Lanes> &operator op##=(vec<Lane, Lanes> &left, const Right &right) { return left = left op right; }
#define OCL_COMPARISON(op) OCL_OPERATOR(op, truth_vector<Vector>, -(a op b))
OCL_ARITHMETIC(+, a + b) OCL_ARITHMETIC(-, a - b) OCL_ARITHMETIC(*, a * b) OCL_ARITHMETIC(/, a / b)
OCL_ARITHMETIC(%, a % b) OCL_ARITHMETIC(&, a & b) OCL_ARITHMETIC(|, a | b) OCL_ARITHMETIC(^, a ^ b)
OCL_ARITHMETIC(<<, a << (b & (8 * sizeof a - 1))) OCL_ARITHMETIC(>>, a >> (b & (8 * sizeof a - 1)))
OCL_COMPARISON(==) OCL_COMPARISON(!=) OCL_COMPARISON(<) OCL_COMPARISON(<=)
OCL_COMPARISON(>) OCL_COMPARISON(>=) OCL_COMPARISON(&&) OCL_COMPARISON(||)

#define OCL_UNARY(op) template <class Lane, int Lanes> vec<Lane, Lanes> operator op(vec<Lane, Lanes> vector) { \
        for (int i = 0; i < Lanes; i++) { \
            _Pragma("HLS unroll") \
            vector.s[i] = op vector.s[i]; \
        } \
        return vector; \
    }
OCL_UNARY(+) OCL_UNARY(-) OCL_UNARY(~)
template <class Lane, int Lanes> auto operator!(vec<Lane, Lanes> vector) { return vector == 0; }
template <class Lane, int Lanes> auto &operator++(vec<Lane, Lanes> &vector) { return vector += 1; }
template <class Lane, int Lanes> auto &operator--(vec<Lane, Lanes> &vector) { return vector -= 1; }
template <class Lane, int Lanes> auto operator++(vec<Lane, Lanes> &vector, int) { auto old = vector; ++vector; return old; }
template <class Lane, int Lanes> auto operator--(vec<Lane, Lanes> &vector, int) { auto old = vector; --vector; return old; }
//@ reinterpret_lanes
template <class Lane> Lane unwrapped(vec<Lane, 1> vector) { return vector.s[0]; }
template <class Vector> Vector unwrapped(Vector vector) { return vector; }
// Moves the bits lane by lane, since Vitis takes no union of arrays of different types.
template <class To, class From> To reinterpret_lanes(From from) {
#pragma HLS inline
    static_assert(sizeof(To) == sizeof(From), "as_type needs types of one size");
    typedef lane_of<From> In;
    typedef lane_of<To> Out;
    const int in_bytes = sizeof(In), out_bytes = sizeof(Out);
    vec<Out, shape<To>::lanes> to = 0;
    for (int i = 0; i < shape<To>::lanes; i++) {
#pragma HLS unroll
        ulong bits = 0;
        for (int byte = 0; byte < out_bytes; byte += in_bytes) {
#pragma HLS unroll
            const int at = i * out_bytes + byte;
            bits |= ulong(reinterpret<bits_of<In>>(lane(from, at / in_bytes))) >> 8 * (at % in_bytes) << 8 * byte;
        }
        to.s[i] = reinterpret<Out>(bits_of<Out>(bits));
    }
    return unwrapped(to);
}
//@ number
// The type of the overload that OpenCL chooses for these arguments.
template <class First, class... Rest> struct overload { typedef std::conditional_t<std::is_same<First, bool>::value || std::is_enum<First>::value, int, First> type; };
template <class First, class Second, class... Rest> struct overload<First, Second, Rest...>
    : overload<std::conditional_t<std::is_same<First, Second>::value, First, decltype(First() + Second())>, Rest...> {};
template <class... Args> using number = typename overload<Args...>::type;
//@ real
#include <cmath>
template <class... Args> using real = std::conditional_t<std::is_integral<number<Args...>>::value, float, number<Args...>>;
//@ lanewise OCL_LANEWISE
// Applies a function of scalars to scalars, or to each lane of vectors.
template <class Function, class First, class... Rest> auto lanewise(First first, Rest... rest) {
    return Function::of(first, rest...);
}
template <class Function, class Lane, int Lanes, class... Rest> auto lanewise(vec<Lane, Lanes> first, Rest... rest) {
    vec<decltype(Function::of(first.s[0], lane(rest, 0)...)), Lanes> result = 0;
    for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
        result.s[i] = Function::of(first.s[i], lane(rest, i)...);
    }
    return result;
}
#define OCL_LANEWISE(name, generic, Result, parameters, ...) \
    struct name##_lane { template <class Lane> static Result of parameters { return __VA_ARGS__; } }; \
    template <class... Args> auto name(Args... args) { return lanewise<name##_lane>(generic<Args...>(args)...); }
//@ select
struct select_lane {
    template <class Lane, class Mask> static Lane of(Lane a, Lane b, Mask mask) { return mask >> (8 * sizeof mask - 1) ? b : a; }
};
template <class A, class B, class Mask> number<A, B> select(A a, B b, Mask mask) {
    return mask ? number<A, B>(b) : number<A, B>(a);
}
template <class A, class B, class Mask, int Lanes> auto select(A a, B b, vec<Mask, Lanes> mask) {
    typedef vec<lane_of<number<A, B>>, Lanes> Result;
    return lanewise<select_lane>(Result(a), Result(b), mask);
}
//@ choose
// `mask ? a : b` with a vector as the condition.
template <class Mask, class A, class B> auto choose(Mask mask, A a, B b) { return select(b, a, mask); }
//@ shuffle2
template <class Lane, int Lanes, class Mask, int Count> auto shuffle2(vec<Lane, Lanes> low, vec<Lane, Lanes> high, vec<Mask, Count> mask) {
    vec<Lane, Count> result;
    for (int i = 0; i < Count; i++) {
#pragma HLS unroll
        result.s[i] = (mask.s[i] & Lanes ? high : low).s[mask.s[i] & (Lanes - 1)];
    }
    return result;
}
//@ shuffle
template <class Vector, class Mask> auto shuffle(Vector vector, Mask mask) { return shuffle2(vector, vector, mask); }
