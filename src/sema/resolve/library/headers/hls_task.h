/* A task calls its function again and again, at the same time as the rest of the kernel. */
#ifndef __HLSPORT_HLS_TASK_H
#define __HLSPORT_HLS_TASK_H
#include <hls_stream.h>

#define hls_thread_local static

namespace hls {
struct task {};
}
#endif
