#include "expect.h"

enum Colour { red };
struct Base {};
struct Derived : Base {};
struct Further : Derived {};
struct Wrapped { int value; Wrapped(int value) : value(value) {} };
struct Number { operator float() const { return 2.5f; } };

int which(int) { return 1; }
int which(unsigned) { return 2; }
int which(long) { return 3; }
int which(double) { return 4; }
int which(bool) { return 5; }
int which(char) { return 6; }
int which(const int *) { return 7; }
int which(int *) { return 8; }
int which(const void *) { return 9; }
int sized(char) { return 1; }
int sized(signed char) { return 2; }
int sized(long) { return 3; }
int sized(long long) { return 4; }
int sized(unsigned long) { return 5; }
int sized(unsigned long long) { return 6; }
template <class T> struct Rank { static const int value = 0; };
template <> struct Rank<long> { static const int value = 1; };
template <> struct Rank<long long> { static const int value = 2; };
template <class T> int rank(const T *) { return Rank<T>::value; }
int named(Colour) { return 1; }
int named(long) { return 2; }
int access(int &) { return 1; }
int access(const int &) { return 2; }
int moved(const int &) { return 1; }
int moved(int &&) { return 2; }
int nearest(const Base &) { return 1; }
int nearest(const Derived &) { return 2; }
int direct(Wrapped) { return 1; }
int direct(double) { return 2; }
int wrapped(const Wrapped &w) { return w.value; }
template <class T> int generic(T) { return 1; }
template <class T> int generic(T *) { return 2; }
int generic(const int &) { return 3; }
template <> int generic(char) { return 4; }
template <class A, class B> int pair(A, B) { return 1; }
template <class A> int pair(A, A) { return 2; }
int early(long) { return 1; }
int before() { return early(1); }
int early(int) { return 2; }
namespace outer { int hides(int) { return 1; } namespace inner { int hides(long) { return 2; } int call() { return hides(1); } } }

extern "C" void k(int *out) {
    int x = 0;
    const int y = 0;
    float real = 0;
    IS(which(short(1)), 1);
    IS(which(1u), 2);
    IS(which(1L), 3);
    IS(which(1.0f), 4);
    IS(which(x < y), 5);
    IS(which('a'), 6);
    IS(which('a' + 1), 1);
    IS(which(&y), 7);
    IS(which(&x), 8);
    IS(which(&real), 9);
    IS(which(red), 1);
    IS(which(Number()), 4);
    IS(named(red), 1);
    IS(named(0), 2);
    IS(access(x), 1);
    IS(access(y), 2);
    IS(access(x + 1), 2);
    IS(moved(x), 1);
    IS(moved(3), 2);
    IS(nearest(Further()), 2);
    IS(direct(1), 2);
    IS(wrapped(7), 7);
    IS(wrapped({8}), 8);
    IS(generic(real), 1);
    IS(generic(&real), 2);
    IS(generic(x), 3);
    IS(generic<>(x), 1);
    IS(generic('c'), 4);
    IS(pair(1, 1.0), 1);
    IS(pair(1, 1), 2);
    IS(before() * 10 + early(1), 12);
    IS(outer::inner::call(), 2);
    IS(Number() * 2, 5.0f);
    signed char tiny = 1;
    long long large[2] = {1, 2};
    IS(sized('a') * 10 + sized(tiny), 12);
    IS(sized(1L) * 10 + sized(1LL), 34);
    IS(sized(large[0] + 1L) * 10 + sized(-large[1]), 44);
    IS(sized(large[0] * sizeof tiny) * 10 + sized(1UL << large[0]), 65);
    IS(sized(tiny ? 1 : large[0]), 4);
    IS(rank(large), 2);
}
