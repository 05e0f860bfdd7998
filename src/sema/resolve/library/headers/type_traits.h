/* The usual parts of <type_traits>. */
#ifndef __HLSPORT_TYPE_TRAITS_H
#define __HLSPORT_TYPE_TRAITS_H
#include <stdint.h>

namespace std {
template <class T, T Value> struct integral_constant {
    static constexpr T value = Value;
    typedef T value_type;
    typedef integral_constant type;
    constexpr operator T() const { return Value; }
};
typedef integral_constant<bool, true> true_type;
typedef integral_constant<bool, false> false_type;

template <bool Holds, class Then, class Otherwise> struct conditional { typedef Then type; };
template <class Then, class Otherwise> struct conditional<false, Then, Otherwise> { typedef Otherwise type; };
template <bool Holds, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };

template <class T> struct remove_const { typedef T type; };
template <class T> struct remove_const<const T> { typedef T type; };
template <class T> struct remove_volatile { typedef T type; };
template <class T> struct remove_volatile<volatile T> { typedef T type; };
template <class T> struct remove_cv { typedef typename remove_const<typename remove_volatile<T>::type>::type type; };
template <class T> struct remove_reference { typedef T type; };
template <class T> struct remove_reference<T &> { typedef T type; };
template <class T> struct remove_reference<T &&> { typedef T type; };
template <class T> struct remove_pointer { typedef T type; };
template <class T> struct remove_pointer<T *> { typedef T type; };
template <class T> struct decay : remove_cv<typename remove_reference<T>::type> {};
template <class T, size_t Length> struct decay<T[Length]> { typedef T *type; };
template <class T, size_t Length> struct decay<T (&)[Length]> { typedef T *type; };

template <class T> using decay_t = typename decay<T>::type;
template <bool Holds, class Then, class Otherwise> using conditional_t = typename conditional<Holds, Then, Otherwise>::type;
template <bool Holds, class T = void> using enable_if_t = typename enable_if<Holds, T>::type;
template <class T> using remove_const_t = typename remove_const<T>::type;
template <class T> using remove_cv_t = typename remove_cv<T>::type;
template <class T> using remove_reference_t = typename remove_reference<T>::type;

template <class A, class B> struct is_same : false_type {};
template <class A> struct is_same<A, A> : true_type {};
template <class T> struct __is_pointer : false_type {};
template <class T> struct __is_pointer<T *> : true_type {};

template <class T, bool Integral, bool Floating, bool Signed> struct __kind_of_number {
    static constexpr bool integral = Integral, floating = Floating, has_sign = Signed;
};
template <class T> struct __kind : __kind_of_number<T, false, false, false> {};
#define __HLSPORT_KIND(name)                                                                            \
    template <> struct __kind<signed name> : __kind_of_number<signed name, true, false, true> {         \
        typedef signed name with_sign; typedef unsigned name without_sign;                              \
    };                                                                                                  \
    template <> struct __kind<unsigned name> : __kind_of_number<unsigned name, true, false, false> {    \
        typedef signed name with_sign; typedef unsigned name without_sign;                              \
    };
__HLSPORT_KIND(char) __HLSPORT_KIND(short) __HLSPORT_KIND(int) __HLSPORT_KIND(long) __HLSPORT_KIND(long long)
template <> struct __kind<char> : __kind<signed char> {};
template <> struct __kind<bool> : __kind_of_number<bool, true, false, false> {};
template <> struct __kind<float> : __kind_of_number<float, false, true, true> {};
template <> struct __kind<double> : __kind_of_number<double, false, true, true> {};

template <class T> struct is_pointer : __is_pointer<remove_cv_t<T>> {};
template <class T> struct is_void : is_same<remove_cv_t<T>, void> {};
template <class T> struct is_integral : integral_constant<bool, __kind<remove_cv_t<T>>::integral> {};
template <class T> struct is_floating_point : integral_constant<bool, __kind<remove_cv_t<T>>::floating> {};
template <class T> struct is_signed : integral_constant<bool, __kind<remove_cv_t<T>>::has_sign> {};
template <class T> struct is_unsigned : integral_constant<bool, is_integral<T>::value && !is_signed<T>::value> {};
template <class T> struct is_arithmetic : integral_constant<bool, is_integral<T>::value || is_floating_point<T>::value> {};
// It has no body, since hlsport supplies it: the integer type under an enum, and else T itself.
template <class T> struct __without_enum;
template <class T> struct is_enum : integral_constant<bool, !is_same<remove_cv_t<T>, __without_enum<T>>::value> {};
template <class T> struct underlying_type { typedef __without_enum<T> type; };
template <class T> using underlying_type_t = __without_enum<T>;

template <class T> struct make_signed { typedef typename __kind<T>::with_sign type; };
template <class T> struct make_unsigned { typedef typename __kind<T>::without_sign type; };
template <class T> using make_signed_t = typename make_signed<T>::type;
template <class T> using make_unsigned_t = typename make_unsigned<T>::type;
}
#endif
