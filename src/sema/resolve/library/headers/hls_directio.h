/* Ports with a handshake, which pass their values on as streams do. */
#ifndef __HLSPORT_HLS_DIRECTIO_H
#define __HLSPORT_HLS_DIRECTIO_H
#include <hls_stream.h>

namespace hls {
template <class Element> using ap_hs = stream<Element>;
}
#endif
