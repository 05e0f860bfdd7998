// Written by hlsport: the parts of OpenCL C that this port uses. Fingerprint 77e28133a97c2e05
#include <cmath>
#include <type_traits>

namespace ocl {

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef unsigned long size_t;

template <int Bytes, bool Signed> using integer =
    std::conditional_t<Bytes == 1, std::conditional_t<Signed, char, uchar>,
    std::conditional_t<Bytes == 2, std::conditional_t<Signed, short, ushort>,
    std::conditional_t<Bytes <= 4, std::conditional_t<Signed, int, uint>,
    std::conditional_t<Signed, long, ulong>>>>;

template <class Lane, int Lanes> struct vec;

template <class Type> struct shape { typedef Type element; static const int lanes = 1; };
template <class Lane, int Lanes> struct shape<vec<Lane, Lanes>> { typedef Lane element; static const int lanes = Lanes; };
template <class Type> using lane_of = typename shape<Type>::element;
template <class Lane, int Lanes> using with_lanes = std::conditional_t<Lanes == 1, Lane, vec<Lane, Lanes>>;

// One lane of a vector. A scalar stands for all lanes.
template <class Scalar> Scalar lane(Scalar scalar, int) { return scalar; }
template <class Lane, int Lanes> Lane lane(const vec<Lane, Lanes> &vector, int at) { return vector.s[at]; }

// Some lanes of a vector, as the target of an assignment.
template <class Whole, int Lanes> struct some_lanes {
    typedef vec<lane_of<Whole>, Lanes> Value;
    Whole &whole;
    int at[Lanes];
    Value get() const {
        Value value;
        for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
            value.s[i] = whole.s[at[i]];
        }
        return value;
    }
    Value operator=(Value value) {
        for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
            whole.s[at[i]] = value.s[i];
        }
        return value;
    }
#define OCL_UPDATE(op) template <class Other> Value operator op##=(Other other) { return *this = get() op other; }
    OCL_UPDATE(+) OCL_UPDATE(-) OCL_UPDATE(*) OCL_UPDATE(/) OCL_UPDATE(%)
    OCL_UPDATE(&) OCL_UPDATE(|) OCL_UPDATE(^) OCL_UPDATE(<<) OCL_UPDATE(>>)
#undef OCL_UPDATE
    Value operator++() { return *this += 1; }
    Value operator--() { return *this -= 1; }
    Value operator++(int) { return (*this += 1) - 1; }
    Value operator--(int) { return (*this -= 1) + 1; }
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
    // `v.zx` is `v.pick(2, 0)`, and `v.at(2, 0)` where it is assigned to.
    template <class... At> constexpr vec<Lane, sizeof...(At)> pick(At... at) const { return {s[at]...}; }
    template <class... At> some_lanes<vec, sizeof...(At)> at(At... at) { return {*this, {at...}}; }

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

// The type of the overload that OpenCL chooses for these arguments.
template <class First, class... Rest> struct overload { typedef std::conditional_t<std::is_same<First, bool>::value || std::is_enum<First>::value, int, First> type; };
template <class First, class Second, class... Rest> struct overload<First, Second, Rest...>
    : overload<std::conditional_t<std::is_same<First, Second>::value, First, decltype(First() + Second())>, Rest...> {};
template <class... Args> using number = typename overload<Args...>::type;

template <class... Args> using real = std::conditional_t<std::is_integral<number<Args...>>::value, float, number<Args...>>;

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

// OpenCL lets these functions differ in their last bits from one device to the next. The test bench
// of `hlsport check` steps in here, to compare such a result with its own and go on with the latter.
template <class Lane, class Other = Lane> Lane inexact(const char *name, Lane result, Lane x, Other y = 0) {
#ifdef HLSPORT_BENCH
    return hlsport_bench::settle(name, 8 * sizeof x, result, x, y);
#else
    return result;
#endif
}
#define OCL_INEXACT(name, formula) OCL_LANEWISE(name, real, Lane, (Lane x), inexact<Lane>(#name, formula, x))

#define OCL_INEXACT_2(name, formula) OCL_LANEWISE(name, real, Lane, (Lane x, Lane y), inexact<Lane>(#name, formula, x, y))
OCL_INEXACT_2(hypot, std::hypot(x, y))
OCL_LANEWISE(fmax, real, Lane, (Lane x, Lane y), x != x || x < y ? y : x)

// In double precision, so that the squares cannot overflow.
template <class X> double wide_length(X x) {
    const bool is_double = sizeof(lane_of<X>) == 8;
    double sum = 0;
    for (int i = 0; i < shape<X>::lanes; i++) {
#pragma HLS unroll
        const double part = lane(x, i);
        sum = is_double ? hypot(sum, part) : part * part + sum;
    }
    return is_double ? sum : std::sqrt(sum);
}

template <class X> lane_of<real<X>> length(X x) { return wide_length(real<X>(x)); }

// The size of an NDRange, and the work-item that is running.
struct work_item {
    uint global[3], local[3], dimensions, unit[3], offset[3], group[3], id[3];

    uint work_dim() const { return dimensions; }
    size_t global_size(uint axis) const { return axis < 3 ? global[axis] : 1; }
    size_t local_size(uint axis) const { return axis < 3 ? local[axis] : 1; }
    size_t num_groups(uint axis) const { return axis < 3 ? global[axis] / local[axis] : 1; }
    size_t global_offset(uint axis) const { return axis < 3 ? offset[axis] : 0; }
    size_t group_id(uint axis) const { return axis < 3 ? group[axis] : 0; }
    size_t local_id(uint axis) const { return axis < 3 ? id[axis] : 0; }
    size_t global_id(uint axis) const { return axis < 3 ? offset[axis] + group[axis] * local[axis] + id[axis] : 0; }
    size_t compute_id(uint axis) const { return axis < 3 ? unit[axis] : 0; }
    uint group_size() const { return local[0] * local[1] * local[2]; }
    uint index() const { return (id[2] * local[1] + id[1]) * local[0] + id[0]; }
    bool is_first() const { return index() == 0; }
};
#define OCL_EACH_GROUP(item, axis) for (item.group[axis] = 0; item.group[axis] < item.num_groups(axis); item.group[axis]++)
#define OCL_EACH_ITEM(item, axis) for (item.id[axis] = 0; item.id[axis] < item.local[axis]; item.id[axis]++)
#define FOR_EACH_WORK_GROUP(item) OCL_EACH_GROUP(item, 2) OCL_EACH_GROUP(item, 1) OCL_EACH_GROUP(item, 0)
#define FOR_EACH_WORK_ITEM(item) OCL_EACH_ITEM(item, 2) OCL_EACH_ITEM(item, 1) OCL_EACH_ITEM(item, 0)

typedef vec<float, 2> float2;

} // namespace ocl
// End of hlsport's header.
