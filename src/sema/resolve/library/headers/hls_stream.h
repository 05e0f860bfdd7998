/* A stream is a channel of hlsport's own. */
#ifndef __HLSPORT_HLS_STREAM_H
#define __HLSPORT_HLS_STREAM_H
#include <endian.h>

namespace hls {
template <class Element, int Depth = 0> class stream;
}
#endif
