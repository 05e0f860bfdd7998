#include "expect.h"

struct Complex {
    int re, im;
    Complex(int re = 0, int im = 0) : re(re), im(im) {}
    Complex operator*(const Complex &other) const { return {re * other.re - im * other.im, re * other.im + im * other.re}; }
    Complex &operator+=(const Complex &other) { re += other.re; im += other.im; return *this; }
    Complex operator-() const { return Complex(-re, -im); }
    Complex &operator++() { ++re; return *this; }
    Complex operator++(int) { Complex old = *this; ++*this; return old; }
    Complex &reset() { return *this = Complex(); }
    explicit operator bool() const { return re || im; }
    friend Complex operator+(Complex a, const Complex &b) { return a += b; }
};
bool operator==(const Complex &a, const Complex &b) { return a.re == b.re && a.im == b.im; }

class Window {
public:
    Window();
    ~Window() {}
    void push(int value);
    int &operator[](int at) { return cells[at]; }
    int operator[](int at) const { return -cells[at]; }
    int operator()(int a, int b) const { return cells[a] + cells[b]; }
    int *begin() { return cells; }
    int *end() { return cells + size; }
    static int made;
    static const int size = 3;
    static const int weights[size];
    static int twice(int x) { return 2 * x; }
private:
    int cells[size];
};
int Window::made = 0;
const int Window::weights[size] = {7, 8, 9};
Window::Window() : cells{1, 2} { made++; }
void Window::push(int value) { for (int i = size - 1; i > 0; i--) cells[i] = cells[i - 1]; cells[0] = value; }

struct Options { int width = 8; int height = width * 2; Complex origin; };
struct Plain { int a = 1, b = 2; Complex c; };
struct Counter { int &target; Counter(int &target) : target(target) {} void step() { target++; } };
struct Link { int &to; int by; };
struct Empty {};
struct Left : Empty { int left = 1; int id() const { return 1; } };
struct Right { int right; Right(int right) : right(right) {} int get() const { return right; } };
struct Both : Left, Right { Both() : Both(5) {} Both(int x) : Right(x) {} int id() const { return Left::id() + 10; } };
struct Copied { int generation; Copied() : generation(0) {} Copied(const Copied &other) : generation(other.generation + 1) {} };
struct Cursor { int cells[2]; int *at; Cursor() : at(cells) {} };
struct Tagged { union { int whole; unsigned char bytes[4]; }; };
typedef struct Node Node;
struct Node { int value; Node *next; };
struct Tight { char c; int i; } __attribute__((packed));
struct alignas(16) Wide { char c; };
int generation(Copied copy) { return copy.generation; }
int right_of(const Right *right) { return right->get(); }
Complex unit(0, 1);

extern "C" void k(int *out) {
    Complex a(1, 2), b = 3, zero, many[3];
    IS((a * a + b).im, 4);
    IS(2 + -a == Complex(1, -2), true);
    IS((a++).re, 1);
    IS((++a).re, 3);
    IS(zero ? 1 : a ? 2 : 3, 2);
    IS(many[2].re, 0);
    IS((unit * unit).re, -1);
    a.reset().im = 6;
    IS(a.im + a.re, 6);
    Window windows[2], &window = windows[1];
    const Window &fixed = window;
    window.push(9);
    window[2] *= 10;
    IS(window(0, 2), 29);
    IS(fixed[1], -1);
    IS(Window::made + window.twice(Window::weights[2]), 20);
    int total = 0;
    for (int cell : window) total += cell;
    IS(total, 30);
    Options options;
    IS(options.height + options.origin.im, 16);
    Plain plain[2] = {{5}};
    IS(plain[0].a + plain[0].b + plain[1].a, 8);
    Counter counter(total);
    counter.step();
    Link link = {total, 2};
    link.to += link.by;
    IS(total, 33);
    Both both;
    IS(both.id() + both.get() + both.left + right_of(&both), 22);
    IS(sizeof(Both) + sizeof(Empty) + sizeof(Tight) + sizeof(Wide), 30);
    Copied original, copy = original;
    IS(generation(copy), 2);
    Cursor cursor;
    *cursor.at = 4;
    IS(cursor.cells[0], 4);
    Tagged tagged;
    tagged.whole = 0x0102;
    IS(tagged.bytes[1], 1);
    Node last = {2, 0}, head = {1, &last};
    IS(head.next->value, 2);
    struct Local { int twice(int x) { return 2 * x; } } local;
    IS(local.twice(4), 8);
    static Complex kept(5, 5);
    IS(kept.im, 5);
}
