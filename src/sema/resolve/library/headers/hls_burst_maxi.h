/* A burst port is a pointer whose requests the interpreter keeps. */
#ifndef __HLSPORT_HLS_BURST_MAXI_H
#define __HLSPORT_HLS_BURST_MAXI_H
#include <ap_int.h>

namespace hls {
template <class Element> class burst_maxi;
}
#endif
