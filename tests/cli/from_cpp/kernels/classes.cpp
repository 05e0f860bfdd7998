// has: // How many have been added.
// lacks: template
#include <hls_vector.h>

struct Counter {
    int count = 1; // How many have been added.
    void tick() { ++count; }
};

template <typename T, int N> class Window : public Counter {
    T items[N];

public:
    explicit Window(T first) : items{first} {}
    T &operator[](int index) { return items[index]; }
    void push(T item) {
        for (int i = N - 1; i > 0; i--) items[i] = items[i - 1];
        items[0] = item;
        tick();
    }
};

struct __attribute__((packed)) Sample {
    char tag;
    int value;
};

union Word {
    float real;
    unsigned bits;
};

struct Point {
    int x, y;
    Point operator^(const Point &other) const { return Point{x ^ other.x, y ^ other.y}; }
};

typedef hls::vector<unsigned, 4> uint4;

extern "C" int classes(const Sample *samples, uint4 *vectors, Point &point) {
    Window<int, 3> window(7);
    Counter counters[2];
    for (int i = 0; i < 4; i++) {
        window.push(samples[i].value);
        counters[samples[i].tag & 1].tick();
    }
    window[1] ^= 5;
    Word word;
    word.real = 1.5f;
    vectors[1] = vectors[0] * 3 + vectors[2];
    point = point ^ Point{window[1], window.count};
    return counters[0].count + (word.bits >> 23);
}
