/* Numbers of any width. The templates have no bodies, since they are types of hlsport's own. */
#ifndef __HLSPORT_AP_INT_H
#define __HLSPORT_AP_INT_H
#include <assert.h>
#include <math.h>
#ifdef __cplusplus
#include <iostream>
#include <limits>
#include <type_traits>
#endif

#define AP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define AP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define AP_ABS(a) ((a) < 0 ? -(a) : (a))

enum ap_q_mode { AP_RND, AP_RND_ZERO, AP_RND_MIN_INF, AP_RND_INF, AP_RND_CONV, AP_TRN, AP_TRN_ZERO };
enum ap_o_mode { AP_SAT, AP_SAT_ZERO, AP_SAT_SYM, AP_WRAP, AP_WRAP_SM };

template <int Width> struct ap_int;
template <int Width> struct ap_uint;
template <int Width, int Integer, ap_q_mode Q = AP_TRN, ap_o_mode O = AP_WRAP, int Saturating = 0> struct ap_fixed;
template <int Width, int Integer, ap_q_mode Q = AP_TRN, ap_o_mode O = AP_WRAP, int Saturating = 0> struct ap_ufixed;
template <int Width> struct __half;

typedef __half<16> half;
typedef long long ap_slong;
typedef unsigned long long ap_ulong;
#endif
