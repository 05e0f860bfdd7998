#include "expect.h"

template <int N> struct Log2 { enum { value = 1 + Log2<N / 2>::value }; };
template <> struct Log2<1> { enum { value = 0 }; };
template <bool C, class A, class B> struct Either { typedef A type; };
template <class A, class B> struct Either<false, A, B> { typedef B type; };
template <bool C, class T = void> struct When {};
template <class T> struct When<true, T> { using type = T; };
template <class T> struct Kind { static const int value = 0; };
template <class T> struct Kind<T *> { static const int value = 1; };
template <class T> struct Kind<const T *> { static const int value = 2; };
template <class T, int N> struct Kind<T[N]> { static const int value = N; };

template <class T, int N = 2> struct Vector {
    T cells[N];
    T total() const;
    template <int At> T get() const { static_assert(At < N, "outside"); return cells[At]; }
    template <class U> Vector<U, N> as() const;
    int unused() { return T::nothing; }
};
template <class T, int N> T Vector<T, N>::total() const { T sum = T(); for (T cell : cells) sum += cell; return sum; }
template <class T, int N> template <class U> Vector<U, N> Vector<T, N>::as() const {
    Vector<U, N> result;
    for (int i = 0; i < N; i++) result.cells[i] = U(cells[i]);
    return result;
}
template <class T> using Triple = Vector<T, 3>;
template <class T, int N> int width(const Vector<T, N> &) { return N * sizeof(T); }
template <class T> T head(const Triple<T> &triple) { return triple.template get<0>(); }
template <class T, unsigned N> unsigned length(T (&)[N]) { return N; }
template <int Columns> int corner(int rows[][Columns]) { return rows[1][Columns - 1]; }
template <int N> int factorial() { return N * factorial<N - 1>(); }
template <> int factorial<0>() { return 1; }
template <class T> T larger(T a, T b);
template <class T> typename When<sizeof(T) == 4, int>::type size_class(T) { return 4; }
template <class T> typename When<sizeof(T) != 4, int>::type size_class(T) { return 0; }
template <int Id> int next() { static int count; return ++count; }
template <class T> constexpr T epsilon = T(1) / 4;
int add() { return 0; }
template <class First, class... Rest> int add(First first, Rest... rest) { return first + add(rest...); }
template <int... Extents> struct Shape { static const int rank = sizeof...(Extents); };
template <class... All> int counted(All... all) { return add((all * sizeof...(All))...); }
template <class T> void bump(T &&value) { value++; }
template <template <class, int> class Row, class T> struct Square { Row<T, 2> rows[2]; };
struct Layer { template <class T> using Cells = Vector<T, 5>; };
template <class Config> int cells() { return sizeof(typename Config::template Cells<char>); }
struct alignas(double) Aligned { char c; };

constexpr int bits_for(unsigned n) { return n < 2 ? 0 : 1 + bits_for((n + 1) / 2); }
constexpr int gcd(int a, int b) { while (b) { int rest = a % b; a = b; b = rest; } return a; }
constexpr int width_of_bus = gcd(48, 36) << 1;

// A name without a qualifier is not looked up in a base that depends on the template's argument.
static int estate() { return 1; }
template <class T> struct Ancestor { int estate() { return 2; } };
template <class T> struct Heir : Ancestor<T> {
    int outer() { return estate(); }
    int own() { return this->estate(); }
};

extern "C" void k(int *out) {
    IS(Log2<256>::value, 8);
    IS(sizeof(Either<(Log2<4>::value > 2), char, long>::type), 8);
    IS(Kind<int>::value + Kind<int *>::value * 10 + Kind<const int *>::value * 100 + Kind<int[3]>::value * 1000, 3210);
    Triple<float> reals = {{1.5f, 2.5f, 3}};
    IS(reals.total(), 7);
    IS(reals.as<short>().total(), 6);
    IS(reals.get<1>() + head(reals), 4);
    Vector<Vector<char>> nested = {};
    IS(width(nested), 4);
    int grid[2][3] = {1, 2, 3, 4, 5, 6}, sized[bits_for(100)];
    IS(length(grid) + corner(grid), 8);
    IS(length(sized), 7);
    IS(factorial<5>(), 120);
    IS(larger(2, 3) + larger<double>(1, 0.5), 4);
    IS(size_class(1) + size_class(1.0), 4);
    next<0>(), next<0>();
    IS(next<0>() * 10 + next<1>(), 31);
    IS(epsilon<double> + epsilon<int>, 0.25);
    IS(add(1, 'a', 2L), 100);
    IS((Shape<4, 5, 6>::rank), 3);
    IS(Log2<width_of_bus>::value, 4);
    IS(sizeof(Square<Vector, short>) + cells<Layer>() + sizeof(Aligned), 21);
    IS(counted(1, 2), 6);
    IS(Heir<int>().outer() * 10 + Heir<int>().own(), 12);
    int low = 1, high = 3;
    bump(low);
    IS(gcd(low * 3, high), 3);
    IS(low < high == high > (low), true);
}
template <class T> T larger(T a, T b) { return a > b ? a : b; }
