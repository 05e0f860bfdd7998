#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <type_traits>
#include "expect.h"

enum class Small : uint8_t { one = 1 };
struct Pair { char c; std::int64_t wide; };
namespace mine { int sqrt(int) { return 7; } }

extern "C" void k(int *out) {
    float third = 1.0f / 3;
    IS(sizeof(sqrt(third)), 8);
    IS(sizeof(std::sqrt(third)), 4);
    IS(sizeof(sqrtf(2.0)) + sizeof(std::sqrt(2)) + sizeof(std::pow(third, 2)), 20);
    IS(sqrt(third) == std::sqrt(third), false);
    IS(mine::sqrt(4) + std::floor(-1.5), 5);
    IS(std::abs(-2.5f) + abs(-3) + std::lround(2.5), 8.5);
    IS(abs(-3) - 4 < 0, true);
    IS(std::isnan(NAN) && std::isinf(INFINITY) && !std::signbit(third), true);
    { using std::sqrt; IS(sizeof(sqrt(third)), 4); }
    { using namespace std; IS(sizeof(exp(third)), 4); }
    int exponent;
    IS(std::frexp(8.0, &exponent) + exponent, 4.5);
    int low = 1, high = 2, sized[std::max(2, 3)] = {4, 5, 6};
    std::swap(low, high);
    IS(std::min(low, high) * 10 + std::max<long>(low, 0), 12);
    std::fill(sized, sized + 2, 0);
    IS(sized[1] + sized[2], 6);
    std::array<short, 3> list = {1, 2, 3};
    int total = 0;
    for (short one : list) total += one * list.size();
    IS(total, 18);
    IS(std::make_pair(1, 2.5).second, 2.5);
    std::complex<float> a(1, 2), b = 3;
    IS((a * a + b).imag() + std::norm(std::conj(a)), 9);
    std::complex<double> c = a;
    c *= c;
    c /= 2.0;
    IS((c - 1.0).real() + (c + 1.0).imag(), -0.5);
    IS(std::numeric_limits<int16_t>::min() + SHRT_MAX, -1);
    IS(std::numeric_limits<uint64_t>::max(), UINT64_MAX);
    IS(std::numeric_limits<float>::epsilon() * (1 << 23), 1);
    IS(sizeof(std::underlying_type_t<Small>) + std::is_enum<Small>::value + std::is_enum<int>::value, 2);
    IS((std::is_same<std::decay_t<const int &>, int>::value && std::is_integral<const uint8_t>::value), true);
    IS((std::is_same<std::remove_reference_t<decltype(std::move(low))>, int>::value), true);
    IS(offsetof(Pair, wide), 8);
    IS(__builtin_clz(1) + __builtin_popcountl(-1), 95);
    std::cerr << "" << std::hex << (low++ ? "" : "");
    IS(low, 3);
}
