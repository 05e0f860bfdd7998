/* std::complex, with the operators whose rounding is the same in every library. */
#ifndef __HLSPORT_COMPLEX_H
#define __HLSPORT_COMPLEX_H
#include <cmath>

namespace std {
template <class Part> class complex {
    Part re, im;

public:
    typedef Part value_type;
    complex(const Part &real_part = Part(), const Part &imaginary_part = Part()) : re(real_part), im(imaginary_part) {}
    template <class Other> complex(const complex<Other> &other) : re(other.real()), im(other.imag()) {}
    Part real() const { return re; }
    Part imag() const { return im; }
    void real(Part value) { re = value; }
    void imag(Part value) { im = value; }

    complex &operator=(const Part &value) { return re = value, im = 0, *this; }
    complex &operator+=(const Part &term) { return re += term, *this; }
    complex &operator-=(const Part &term) { return re -= term, *this; }
    template <class Other> complex &operator+=(const complex<Other> &z) { return re += z.real(), im += z.imag(), *this; }
    template <class Other> complex &operator-=(const complex<Other> &z) { return re -= z.real(), im -= z.imag(), *this; }
    template <class Other> complex &operator*=(const complex<Other> &z) {
        return *this = complex(re * z.real() - im * z.imag(), re * z.imag() + im * z.real());
    }
    complex &operator*=(const Part &factor) { return *this = *this * factor; }
    complex &operator/=(const Part &divisor) { return *this = *this / divisor; }
    friend complex operator+(const complex &a, const complex &b) { return complex(a.re + b.re, a.im + b.im); }
    friend complex operator-(const complex &a, const complex &b) { return complex(a.re - b.re, a.im - b.im); }
    friend complex operator*(const complex &a, const complex &b) {
        return complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
    }
    friend complex operator*(const complex &a, const Part &b) { return complex(a.re * b, a.im * b); }
    friend complex operator*(const Part &a, const complex &b) { return b * a; }
    friend complex operator/(const complex &a, const Part &b) { return complex(a.re / b, a.im / b); }
    friend complex operator+(const complex &a, const Part &b) { return complex(a.re + b, a.im); }
    friend complex operator+(const Part &a, const complex &b) { return b + a; }
    friend complex operator-(const complex &a, const Part &b) { return complex(a.re - b, a.im); }
    friend complex operator-(const complex &a) { return complex(-a.re, -a.im); }
    friend bool operator==(const complex &a, const complex &b) { return a.re == b.re && a.im == b.im; }
    friend bool operator!=(const complex &a, const complex &b) { return !(a == b); }
};

template <class Part> Part real(const complex<Part> &z) { return z.real(); }
template <class Part> Part imag(const complex<Part> &z) { return z.imag(); }
template <class Part> Part norm(const complex<Part> &z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class Part> complex<Part> conj(const complex<Part> &z) { return complex<Part>(z.real(), -z.imag()); }
inline float abs(const complex<float> &z) { return hypotf(z.real(), z.imag()); }
inline double abs(const complex<double> &z) { return hypot(z.real(), z.imag()); }
inline float arg(const complex<float> &z) { return atan2f(z.imag(), z.real()); }
inline double arg(const complex<double> &z) { return atan2(z.imag(), z.real()); }
}
#endif
