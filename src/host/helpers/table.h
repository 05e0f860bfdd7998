/* Written by hlsport. It fits a host that was written for the original kernels to their ports.
 *
 * The macros at the end send the host's OpenCL calls through the functions here, which follow the table below.
 * Include it in each file that uses kernels or buffers, and before the C++ bindings. It is C and C++, for GCC and Clang. */
#ifndef HLSPORT_HOST_H
#define HLSPORT_HOST_H

#ifdef CL_HPP_
#error "include hlsport_host.h before the OpenCL C++ bindings"
#endif
#if defined(CL_HPP_TARGET_OPENCL_VERSION) && !defined(CL_TARGET_OPENCL_VERSION)
#define CL_TARGET_OPENCL_VERSION CL_HPP_TARGET_OPENCL_VERSION
#endif
#ifndef CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* The kinds from HLSPORT_VALUE on are the arguments of the kernel above them. */
enum hlsport_kind {
    HLSPORT_END, HLSPORT_PROGRAM, HLSPORT_START, HLSPORT_KERNEL,
    HLSPORT_VALUE, HLSPORT_BUFFER, HLSPORT_LOCAL_BYTES, /* from the host's argument `index` */
    HLSPORT_GLOBAL_SIZE, HLSPORT_LOCAL_SIZE, HLSPORT_OFFSET, /* along the axis `index` */
    HLSPORT_DIMENSIONS, HLSPORT_STREAM
};

enum hlsport_flag {
    HLSPORT_TASK = 1,    /* a kernel that runs a whole NDRange as one task */
    HLSPORT_LINKED = 2,  /* a kernel that channels join to others */
    HLSPORT_WRITTEN = 4, /* a buffer that the kernel may write */
    HLSPORT_APART = 8    /* a buffer that must not overlap another with this flag, if either is written */
};

struct hlsport_row {
    enum hlsport_kind kind;
    const char *name, *original;
    unsigned index, flags;
    size_t limit, group[3]; /* 0 for no limit, and for no required size */
};

#define HLSPORT_PROGRAM_ROW(path) {HLSPORT_PROGRAM, path, "", 0, 0, 0, {0, 0, 0}},
/* A former autorun kernel, and the size of its one work-group. */
#define HLSPORT_START_ROW(name, x, y, z) {HLSPORT_START, name, "", 0, 0, 0, {x, y, z}},
/* `arguments` counts those of the original, and `limit` is the most work-items in a group. */
#define HLSPORT_KERNEL_ROW(original, name, arguments, flags, limit, x, y, z) \
    {HLSPORT_KERNEL, name, original, arguments, flags, limit, {x, y, z}},
#define HLSPORT_ARGUMENT_ROW(name, kind, index, flags, limit) {HLSPORT_##kind, name, "", index, flags, limit, {0, 0, 0}},

static const struct hlsport_row hlsport_table[] = {
@ROWS@    {HLSPORT_END, "", "", 0, 0, 0, {0, 0, 0}}
};

/* A port may move whole words of this many bytes, so each buffer is made a multiple of it. */
#define HLSPORT_WORD_BYTES 64

/* Whether the first writes to a buffer wait in host memory until an argument tells its bank. */
#ifndef HLSPORT_SEVERAL_BANKS
#define HLSPORT_SEVERAL_BANKS @SEVERAL_BANKS@
#endif

/* What all files of the host share. */
struct hlsport_state {
    pthread_mutex_t lock;
    struct hlsport_buffer *buffers;
    struct hlsport_kernel *kernels;
    struct hlsport_started *started;
    int is_busy; /* whether a command may be pending that writes host memory */
};
extern struct hlsport_state hlsport_shared;
__attribute__((weak)) struct hlsport_state hlsport_shared = {PTHREAD_MUTEX_INITIALIZER, 0, 0, 0, 0};

#define HLSPORT_FUNCTION static __inline__ __attribute__((unused))
/* Says why a call fails, since many hosts print only a number. */
#define HLSPORT_FAIL(status, ...) (fputs("hlsport: ", stderr), fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), status)

HLSPORT_FUNCTION void hlsport_lock(void) { pthread_mutex_lock(&hlsport_shared.lock); }
HLSPORT_FUNCTION void hlsport_unlock(void) { pthread_mutex_unlock(&hlsport_shared.lock); }

HLSPORT_FUNCTION void *hlsport_allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) exit(HLSPORT_FAIL(EXIT_FAILURE, "%s", "the host is out of memory"));
    return memory;
}

/* Answers a query as the clGet...Info functions do. */
HLSPORT_FUNCTION cl_int hlsport_answer(const void *answer, size_t size, size_t room, void *value, size_t *size_out) {
    if (value && room < size) return CL_INVALID_VALUE;
    if (value) memcpy(value, answer, size);
    if (size_out) *size_out = size;
    return CL_SUCCESS;
}
