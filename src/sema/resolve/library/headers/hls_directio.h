/* Ports that the host may change while a kernel runs. As in simulation, they pass their values on as streams do. */
#ifndef __HLSPORT_HLS_DIRECTIO_H
#define __HLSPORT_HLS_DIRECTIO_H
#include <hls_stream.h>

namespace hls {
template <class Element> using ap_hs = stream<Element>;
template <class Element> using ap_vld = stream<Element>;
template <class Element> using ap_ack = stream<Element>;
template <class Element> using ap_none = stream<Element>;
}
#endif
