//@ OCL_INEXACT
// OpenCL lets these functions differ in their last bits from one device to the next.
#define OCL_INEXACT(name, formula) OCL_LANEWISE(name, real, Lane, (Lane x), formula)
//@ OCL_INEXACT_2
#define OCL_INEXACT_2(name, formula) OCL_LANEWISE(name, real, Lane, (Lane x, Lane y), formula)
//@ OCL_WITH_INT
#define OCL_WITH_INT(name, formula) \
    struct name##_lane { template <class Lane> static Lane of(Lane x, int n) { return formula; } }; \
    template <class X, class Ints> auto name(X x, Ints n) { return lanewise<name##_lane>(real<X>(x), n); }
//@ OCL_TEST
// True is 1 for a scalar, and -1 in a lane of a vector.
template <class Type> int truth(int holds) { return holds; }
template <class Type, int Lanes> auto truth(vec<int, Lanes> holds) {
    vec<integer<sizeof(lane_of<Type>), true>, Lanes> result = 0;
    for (int i = 0; i < Lanes; i++) {
#pragma HLS unroll
        result.s[i] = -holds.s[i];
    }
    return result;
}
#define OCL_TEST(name, parameters, formula) \
    OCL_LANEWISE(name##_as_int, real, int, parameters, formula) \
    template <class... Args> auto name(Args... args) { return truth<real<Args...>>(name##_as_int(args...)); }
//@ pi
template <class Lane> constexpr decltype(+Lane()) pi() { return 3.14159265358979323846; }
//@ half_turns
// sin(pi * x) and cos(pi * x). The argument is reduced before it is multiplied.
template <class Real> Real half_turns(Real x, bool is_sine) {
    const Real turn = std::fmod(std::fabs(x), Real(2)), fold = turn > 1 ? 2 - turn : turn;
    if (!is_sine) return std::sin(pi<Real>() * (Real(0.5) - fold));
    return std::sin(pi<Real>() * (fold > Real(0.5) ? 1 - fold : fold)) * (turn > 1 ? -1 : 1) * std::copysign(Real(1), x);
}
//@ acos
OCL_INEXACT(acos, std::acos(x))
//@ acosh
OCL_INEXACT(acosh, std::acosh(x))
//@ asin
OCL_INEXACT(asin, std::asin(x))
//@ asinh
OCL_INEXACT(asinh, std::asinh(x))
//@ atan
OCL_INEXACT(atan, std::atan(x))
//@ atanh
OCL_INEXACT(atanh, std::atanh(x))
//@ cbrt
OCL_INEXACT(cbrt, std::cbrt(x))
//@ cos
OCL_INEXACT(cos, std::cos(x))
//@ cosh
OCL_INEXACT(cosh, std::cosh(x))
//@ erf
OCL_INEXACT(erf, std::erf(x))
//@ erfc
OCL_INEXACT(erfc, std::erfc(x))
//@ exp
OCL_INEXACT(exp, std::exp(x))
//@ exp2
OCL_INEXACT(exp2, std::exp2(x))
//@ expm1
OCL_INEXACT(expm1, std::expm1(x))
//@ lgamma
OCL_INEXACT(lgamma, std::lgamma(x))
//@ log
OCL_INEXACT(log, std::log(x))
//@ log2
OCL_INEXACT(log2, std::log2(x))
//@ log10
OCL_INEXACT(log10, std::log10(x))
//@ log1p
OCL_INEXACT(log1p, std::log1p(x))
//@ sin
OCL_INEXACT(sin, std::sin(x))
//@ sinh
OCL_INEXACT(sinh, std::sinh(x))
//@ tan
OCL_INEXACT(tan, std::tan(x))
//@ tanh
OCL_INEXACT(tanh, std::tanh(x))
//@ tgamma
OCL_INEXACT(tgamma, std::tgamma(x))
//@ acospi
OCL_INEXACT(acospi, std::acos(x) / pi<Lane>())
//@ asinpi
OCL_INEXACT(asinpi, std::asin(x) / pi<Lane>())
//@ atanpi
OCL_INEXACT(atanpi, std::atan(x) / pi<Lane>())
//@ atan2
OCL_INEXACT_2(atan2, std::atan2(x, y))
//@ hypot
OCL_INEXACT_2(hypot, std::hypot(x, y))
//@ pow
OCL_INEXACT_2(pow, std::pow(x, y))
//@ ceil
OCL_LANEWISE(ceil, real, Lane, (Lane x), std::ceil(x))
//@ fabs
OCL_LANEWISE(fabs, real, Lane, (Lane x), std::fabs(x))
//@ floor
OCL_LANEWISE(floor, real, Lane, (Lane x), std::floor(x))
//@ logb
OCL_LANEWISE(logb, real, Lane, (Lane x), std::logb(x))
//@ rint
OCL_LANEWISE(rint, real, Lane, (Lane x), std::rint(x))
//@ round
OCL_LANEWISE(round, real, Lane, (Lane x), std::round(x))
//@ sqrt
OCL_LANEWISE(sqrt, real, Lane, (Lane x), std::sqrt(x))
//@ trunc
OCL_LANEWISE(trunc, real, Lane, (Lane x), std::trunc(x))
//@ copysign
OCL_LANEWISE(copysign, real, Lane, (Lane x, Lane y), std::copysign(x, y))
//@ fdim
OCL_LANEWISE(fdim, real, Lane, (Lane x, Lane y), std::fdim(x, y))
//@ fmod
OCL_LANEWISE(fmod, real, Lane, (Lane x, Lane y), std::fmod(x, y))
//@ remainder
OCL_LANEWISE(remainder, real, Lane, (Lane x, Lane y), std::remainder(x, y))
//@ isfinite
OCL_TEST(isfinite, (Lane x), std::isfinite(+x))
//@ isinf
OCL_TEST(isinf, (Lane x), std::isinf(+x))
//@ isnan
OCL_TEST(isnan, (Lane x), std::isnan(+x))
//@ signbit
OCL_TEST(signbit, (Lane x), std::signbit(+x))
//@ isequal
OCL_TEST(isequal, (Lane x, Lane y), x == y)
//@ isnotequal
OCL_TEST(isnotequal, (Lane x, Lane y), x != y)
//@ isgreater
OCL_TEST(isgreater, (Lane x, Lane y), x > y)
//@ isgreaterequal
OCL_TEST(isgreaterequal, (Lane x, Lane y), x >= y)
//@ isless
OCL_TEST(isless, (Lane x, Lane y), x < y)
//@ islessequal
OCL_TEST(islessequal, (Lane x, Lane y), x <= y)
//@ islessgreater
OCL_TEST(islessgreater, (Lane x, Lane y), x < y || x > y)
//@ isordered
OCL_TEST(isordered, (Lane x, Lane y), x == x && y == y)
//@ isunordered
OCL_TEST(isunordered, (Lane x, Lane y), x != x || y != y)
//@ isnormal
OCL_TEST(isnormal, (Lane x), std::isnormal(+x) && (sizeof x > 2 || std::fabs(x) * 16384 >= 1))
//@ exp10
OCL_INEXACT(exp10, std::pow(Lane(10), x))
//@ rsqrt
OCL_INEXACT(rsqrt, 1 / std::sqrt(x))
//@ sinpi
OCL_INEXACT(sinpi, half_turns(+x, true))
//@ cospi
OCL_INEXACT(cospi, half_turns(+x, false))
//@ tanpi
OCL_INEXACT(tanpi, half_turns(+x, true) / half_turns(+x, false))
//@ atan2pi
OCL_INEXACT_2(atan2pi, std::atan2(x, y) / pi<Lane>())
//@ powr
OCL_INEXACT_2(powr, !(x >= 0) || y != y || (y == 0 && (x == 0 || std::isinf(+x))) || (x == 1 && std::isinf(+y))
    ? NAN : std::pow(std::fabs(x), +y))
//@ pown
OCL_WITH_INT(pown, std::pow(+x, decltype(+x)(n)))
//@ rootn
OCL_WITH_INT(rootn, n == 0 || (x < 0 && n % 2 == 0)
    ? NAN : std::copysign(std::pow(std::fabs(x), 1 / decltype(+x)(n)), n % 2 ? +x : 1))
//@ ldexp
OCL_WITH_INT(ldexp, std::ldexp(+x, n))
//@ ilogb
OCL_LANEWISE(ilogb, real, int, (Lane x), x != x ? 2147483647 : std::ilogb(+x))
//@ fmin
OCL_LANEWISE(fmin, real, Lane, (Lane x, Lane y), x != x || y < x ? y : x)
//@ fmax
OCL_LANEWISE(fmax, real, Lane, (Lane x, Lane y), x != x || x < y ? y : x)
//@ minmag
OCL_LANEWISE(minmag, real, Lane, (Lane x, Lane y), fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y))
//@ maxmag
OCL_LANEWISE(maxmag, real, Lane, (Lane x, Lane y), fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y))
//@ nextafter
OCL_LANEWISE(nextafter, real, Lane, (Lane x, Lane y), x != x || y != y ? Lane(x + y) : x == y ? y
    : x == 0 ? neighbour(Lane(y < x ? -0.0 : 0.0), true) : neighbour(x, (y > x) == (x > 0)))
//@ fma
OCL_LANEWISE(fma, real, Lane, (Lane a, Lane b, Lane c), std::fma(a, b, c))
//@ mad
OCL_LANEWISE(mad, real, Lane, (Lane a, Lane b, Lane c), Lane(a * b) + c)
//@ mix
OCL_LANEWISE(mix, real, Lane, (Lane x, Lane y, Lane share), Lane(Lane(y - x) * share) + x)
//@ native_recip
OCL_LANEWISE(native_recip, real, Lane, (Lane x), 1 / x)
//@ native_divide
OCL_LANEWISE(native_divide, real, Lane, (Lane x, Lane y), x / y)
//@ degrees
OCL_LANEWISE(degrees, real, Lane, (Lane x), x * Lane(180 / pi<double>()))
//@ radians
OCL_LANEWISE(radians, real, Lane, (Lane x), x * Lane(pi<double>() / 180))
//@ sign
OCL_LANEWISE(sign, real, Lane, (Lane x), x > 0 ? 1 : x < 0 ? -1 : x == 0 ? +x : 0)
//@ step
OCL_LANEWISE(step, real, Lane, (Lane edge, Lane x), x < edge ? 0 : 1)
//@ smoothstep
template <class Lane> Lane hermite(Lane t) { return Lane(t * t) * Lane(3 - 2 * t); }
OCL_LANEWISE(smoothstep, real, Lane, (Lane low, Lane high, Lane x),
    hermite(fmin(fmax(Lane(Lane(x - low) / Lane(high - low)), Lane(0)), Lane(1))))
//@ nan
OCL_LANEWISE(nan, number, auto, (Lane), std::conditional_t<sizeof(Lane) == 8, double, float>(std::nanf("")))
//@ sincos
template <class X, class Out> real<X> sincos(X x, Out *cosine) { return *cosine = cos(x), sin(x); }
//@ modf
OCL_LANEWISE(after_point, real, Lane, (Lane x), std::copysign(std::isinf(+x) ? 0 : x - std::trunc(x), +x))
template <class X, class Out> real<X> modf(X x, Out *whole) { return *whole = trunc(x), after_point(x); }
//@ fract
OCL_LANEWISE(above_floor, real, Lane, (Lane x), std::isinf(+x) || x == 0 ? copysign(Lane(0), x)
    : x != x ? x : fmin(Lane(x - std::floor(x)), neighbour(Lane(1), false)))
template <class X, class Out> real<X> fract(X x, Out *whole) { return *whole = floor(x), above_floor(x); }
//@ frexp
OCL_LANEWISE(binary_exponent, real, int, (Lane x), x == 0 || !std::isfinite(+x) ? 0 : std::ilogb(+x) + 1)
template <class X, class Out> real<X> frexp(X x, Out *power) { return *power = binary_exponent(x), ldexp(x, -*power); }
//@ lgamma_r
OCL_LANEWISE(gamma_sign, real, int, (Lane x),
    (x == 0 && std::signbit(+x)) || (x < std::ceil(x) && x < 0 && std::fmod(std::floor(x), 2) != 0) ? -1 : 1)
template <class X, class Out> real<X> lgamma_r(X x, Out *sign_of) { return *sign_of = gamma_sign(x), lgamma(x); }
//@ remquo
OCL_LANEWISE(low_quotient, real, int, (Lane x, Lane y), y == 0 || !std::isfinite(+x) || !std::isfinite(+y) ? 0
    : int(std::rint((std::fmod(double(x), 128.0 * y) - std::remainder(double(x), double(y))) / y)) % 128)
template <class X, class Y, class Out> real<X, Y> remquo(X x, Y y, Out *quotient) {
    return *quotient = low_quotient(x, y), remainder(x, y);
}
//@ dot
template <class X, class Y, class Lane = lane_of<real<X, Y>>> Lane dot(X x, Y y) {
    Lane sum = Lane(lane(x, 0)) * Lane(lane(y, 0));
    for (int i = 1; i < shape<real<X, Y>>::lanes; i++) {
#pragma HLS unroll
        sum = Lane(Lane(lane(x, i)) * Lane(lane(y, i))) + sum;
    }
    return sum;
}
//@ cross
template <class Lane, int Lanes> vec<Lane, Lanes> cross(vec<Lane, Lanes> a, vec<Lane, Lanes> b) {
    vec<Lane, Lanes> result = 0;
    result.at(0, 1, 2) = a.pick(1, 2, 0) * b.pick(2, 0, 1) - a.pick(2, 0, 1) * b.pick(1, 2, 0);
    return result;
}
//@ wide_length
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
//@ length
template <class X> lane_of<real<X>> length(X x) { return wide_length(real<X>(x)); }
//@ distance
template <class X, class Y> auto distance(X x, Y y) { return length(real<X, Y>(real<X, Y>(x) - real<X, Y>(y))); }
//@ normalize
struct normalize_lane { template <class Lane> static Lane of(Lane x, double size) { return size == 0 ? x : Lane(x / size); } };
template <class X> real<X> normalize(X x) { return lanewise<normalize_lane>(real<X>(x), wide_length(real<X>(x))); }
