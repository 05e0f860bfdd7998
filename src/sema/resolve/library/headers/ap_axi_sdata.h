/* One transfer on an AXI stream, with its side channels. */
#ifndef __HLSPORT_AP_AXI_SDATA_H
#define __HLSPORT_AP_AXI_SDATA_H
#include <ap_int.h>
#include <hls_stream.h>

#define AXIS_ENABLE_DATA 1
#define AXIS_ENABLE_DEST 2
#define AXIS_ENABLE_ID 4
#define AXIS_ENABLE_KEEP 8
#define AXIS_ENABLE_LAST 16
#define AXIS_ENABLE_STRB 32
#define AXIS_ENABLE_USER 64
#define AXIS_ENABLE_ALL 127
#define AXIS_DISABLE_ALL 0
#define __HLSPORT_USUAL_SIGNALS (AXIS_ENABLE_KEEP | AXIS_ENABLE_LAST | AXIS_ENABLE_STRB)

#define __HLSPORT_SIGNAL(name, is_on, ...)                                \
    typedef typename __signal<(is_on), __VA_ARGS__>::type Type_##name;    \
    Type_##name name;                                                     \
    Type_##name get_##name() const { return name; }                       \
    void set_##name(Type_##name value) { name = value; }

namespace hls {
// It keeps the place of a signal that is off, and carries nothing.
struct axis_disabled_signal {};
template <bool IsOn, class Value> struct __signal { typedef Value type; };
template <class Value> struct __signal<false, Value> { typedef axis_disabled_signal type; };

template <class Data> struct __payload { typedef Data type; static const int bytes = sizeof(Data); };
template <> struct __payload<void> { typedef axis_disabled_signal type; static const int bytes = 1; };
template <int W> struct __payload<ap_int<W>> { typedef ap_int<W> type; static const int bytes = (W + 7) / 8; };
template <int W> struct __payload<ap_uint<W>> { typedef ap_uint<W> type; static const int bytes = (W + 7) / 8; };
template <int W, int I, ap_q_mode Q, ap_o_mode O, int N> struct __payload<ap_fixed<W, I, Q, O, N>> {
    typedef ap_fixed<W, I, Q, O, N> type;
    static const int bytes = (W + 7) / 8;
};
template <int W, int I, ap_q_mode Q, ap_o_mode O, int N> struct __payload<ap_ufixed<W, I, Q, O, N>> {
    typedef ap_ufixed<W, I, Q, O, N> type;
    static const int bytes = (W + 7) / 8;
};

template <class Data, int User = 0, int Id = 0, int Dest = 0, int Signals = __HLSPORT_USUAL_SIGNALS, bool IsStrict = false>
struct axis {
    __HLSPORT_SIGNAL(data, true, typename __payload<Data>::type)
    __HLSPORT_SIGNAL(keep, (Signals & AXIS_ENABLE_KEEP) != 0, ap_uint<__payload<Data>::bytes>)
    __HLSPORT_SIGNAL(strb, (Signals & AXIS_ENABLE_STRB) != 0, ap_uint<__payload<Data>::bytes>)
    __HLSPORT_SIGNAL(user, User != 0, ap_uint<User ? User : 1>)
    __HLSPORT_SIGNAL(last, (Signals & AXIS_ENABLE_LAST) != 0, ap_uint<1>)
    __HLSPORT_SIGNAL(id, Id != 0, ap_uint<Id ? Id : 1>)
    __HLSPORT_SIGNAL(dest, Dest != 0, ap_uint<Dest ? Dest : 1>)
    void keep_all() { keep = -1; }
};

template <class Data, int Signals = AXIS_ENABLE_DATA, int User = 0, int Id = 0, int Dest = 0, bool IsStrict = true>
using axis_data = axis<Data, User, Id, Dest, Signals | AXIS_ENABLE_DATA, IsStrict>;
template <int User, int Signals = AXIS_ENABLE_USER, int Id = 0, int Dest = 0, bool IsStrict = true>
using axis_user = axis<void, User, Id, Dest, Signals & ~(AXIS_ENABLE_DATA | AXIS_ENABLE_KEEP | AXIS_ENABLE_STRB), IsStrict>;
}

template <int Width, int User = 0, int Id = 0, int Dest = 0, int Signals = __HLSPORT_USUAL_SIGNALS, bool IsStrict = false>
using ap_axis = hls::axis<ap_int<Width>, User, Id, Dest, Signals, IsStrict>;
template <int Width, int User = 0, int Id = 0, int Dest = 0, int Signals = __HLSPORT_USUAL_SIGNALS, bool IsStrict = false>
using ap_axiu = hls::axis<ap_uint<Width>, User, Id, Dest, Signals, IsStrict>;
template <int Width, int User, int Id, int Dest>
using qdma_axis = hls::axis<ap_uint<Width>, User, Id, Dest, AXIS_ENABLE_ALL & ~AXIS_ENABLE_STRB>;
#endif
