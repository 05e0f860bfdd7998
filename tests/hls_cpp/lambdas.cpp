#include "expect.h"

template <class Action> void repeat(int count, Action action) {
    for (int i = 0; i < count; i++) action(i);
}
template <class Map> int twice(const Map &map, int x) { return map(map(x)); }
template <int N> int sized() { return N; }

struct Counter {
    int total;
    int step() const { return 3; }
    int run(int count) {
        repeat(count, [this](int i) { total += i * step(); });
        return [&] { return this->total; }();
    }
};

extern "C" void k(int *out) {
    int base = 10, sum = 0, table[3] = {4, 5, 6};
    const int lanes = 4;
    auto copied = [=](int x) { return x + base; };
    auto shared = [&](int x) { return x + base; };
    base = 20;
    IS(copied(1), 11);
    IS(shared(1), 21);
    repeat(3, [&](int i) { sum += table[i]; });
    IS(sum, 15);
    IS(twice([base](int x) { return x * base; }, 2), 800);
    auto next = [count = sum]() mutable { return ++count; };
    next();
    IS(next() + sum, 32);
    auto mixed = [=, &sum] { sum = base; };
    mixed();
    IS(sum, 20);
    IS([](float x) -> int { return x * 2; }(1.75f), 3);
    IS([&] { int row[lanes] = {}; return sized<lanes>() + sizeof row; }(), 20);
    IS([&] { return [=](int x) { return x + base; }(sum); }(), 40);
    auto element = [&](int i) -> int & { return table[i]; };
    element(1) = 9;
    IS(table[1], 9);
    int *at = table;
    auto read = [&] { return *at; };
    at++;
    IS(read(), 9);
    Counter counter = {1};
    IS(counter.run(3), 10);
}
