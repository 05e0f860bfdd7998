#define HLS_STREAM_THREAD_SAFE
#include <hls_stream.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <chrono>
#include <thread>
#include <vector>

// The relative error that a real number may have, as this machine's maths library is not the interpreter's.
#ifndef HLSPORT_TOLERANCE
#define HLSPORT_TOLERANCE 1e-4
#endif

namespace hls { template <class Word> class burst_maxi; }

// Reads a case, starts its kernels as a host would, and compares what they produce.
// Each queue of the host, and each free-running kernel, is a thread.
// A case is a row of 64-bit little-endian numbers, and of blobs that each begin with their size.
namespace hlsport_bench {

enum Kind { BUFFER, VALUE, STREAM };
enum Start { BACKGROUND = 1 << 30, FREE_RUNNING };
const size_t MARGIN = 4096;
const int MISFIT = 72, OVERRUN = 73;

struct Blob { char *bytes; size_t size; };
struct Argument { size_t kind, number; Blob value; };
typedef void (*Kernel)(const Argument *);
struct Launch { Kernel kernel; size_t queue; Argument *arguments; };
struct Stream { Blob name, feed; size_t token_size; void *stream; Blob (*drain)(void *); };

static FILE *input;
static Blob *buffers;
static Stream *streams;
static Launch *launches;
static size_t buffer_count, stream_count, launch_count;

[[noreturn]] static void fail(int status, const char *message, const char *name = "") {
    fprintf(stderr, "%s%s\n", message, name);
    _Exit(status);
}

static size_t read_number() {
    unsigned long long number;
    if (fread(&number, sizeof number, 1, input) != 1) fail(MISFIT, "the case ends too soon");
    return number;
}

// With a margin on both sides, in which a write out of bounds shows.
static Blob read_blob() {
    const size_t size = read_number();
    char *const memory = (char *)malloc(size + 3 * MARGIN), *const bytes = memory + 2 * MARGIN - size_t(memory) % MARGIN;
    memset(bytes - MARGIN, 0x5a, size + 2 * MARGIN);
    if (fread(bytes, 1, size, input) != size) fail(MISFIT, "the case ends too soon");
    return {bytes, size};
}

template <class Parameter> struct Passed {
    static Parameter from(const Argument &argument) {
        Parameter value;
        if (argument.kind != VALUE || argument.value.size != sizeof value) fail(MISFIT, "an argument has another type than in the original");
        memcpy((void *)&value, argument.value.bytes, sizeof value);
        return value;
    }
};
template <class Element> struct Passed<Element *> {
    static Element *from(const Argument &argument) {
        if (argument.kind != BUFFER) fail(MISFIT, "an argument is a pointer, and in the original it is no buffer");
        return (Element *)buffers[argument.number].bytes;
    }
};
template <class Word> struct Passed<hls::burst_maxi<Word>> {
    static hls::burst_maxi<Word> from(const Argument &argument) { return Passed<Word *>::from(argument); }
};
template <class Token, int Depth> struct Passed<hls::stream<Token, Depth> &> {
    typedef hls::stream<Token, Depth> Port;
    static Blob drain(void *port) {
        Blob all = {(char *)malloc(((Port *)port)->size() * sizeof(Token) + 1), 0};
        for (Token token; ((Port *)port)->read_nb(token); all.size += sizeof token) memcpy(all.bytes + all.size, (void *)&token, sizeof token);
        return all;
    }
    static Port &from(const Argument &argument) {
        if (argument.kind != STREAM) fail(MISFIT, "an argument is a stream, and in the original it is none");
        Stream &stream = streams[argument.number];
        if (!stream.stream) {
            Port *port = new Port(stream.name.bytes);
            for (size_t at = 0; at + sizeof(Token) <= stream.feed.size; at += sizeof(Token)) port->write(*(Token *)(stream.feed.bytes + at));
            stream.stream = port, stream.drain = drain, stream.token_size = sizeof(Token);
        }
        if (stream.token_size != sizeof(Token)) fail(MISFIT, "the tokens have another size at the other end of ", stream.name.bytes);
        return *(Port *)stream.stream;
    }
};

// Calls a kernel with one argument after another. Before the kernels start, it only makes the streams.
static bool is_started;
template <class... Left> struct Caller {
    template <class Function, class... Ready> static void call(Function kernel, const Argument *, Ready &...ready) {
        if (is_started) kernel(ready...);
    }
};
template <class Next, class... Left> struct Caller<Next, Left...> {
    template <class Function, class... Ready> static void call(Function kernel, const Argument *rest, Ready &...ready) {
        Next next = Passed<Next>::from(*rest);
        Caller<Left...>::call(kernel, rest + 1, ready..., next);
    }
};
template <class... Parameters> void call(void (*kernel)(Parameters...), const Argument *arguments) {
    Caller<Parameters...>::call(kernel, arguments);
}

// Runs the queue of the launch at `first`, or that launch alone if it is in no queue.
static void run_queue(size_t first) {
    const size_t queue = launches[first].queue;
    for (size_t at = first; at < (queue < BACKGROUND ? launch_count : first + 1); at++) {
        Launch &launch = launches[at];
        if (launch.queue != queue) continue;
        for (launch.kernel(launch.arguments); queue == FREE_RUNNING; launch.kernel(launch.arguments)) std::this_thread::yield();
    }
}

static void read_case(const Kernel *kernels) {
    read_number(), read_number(); // the heading
    buffers = new Blob[buffer_count = read_number()];
    for (size_t at = 0; at < buffer_count; at++) buffers[at] = read_blob();
    streams = new Stream[stream_count = read_number()];
    for (size_t at = 0; at < stream_count; at++) streams[at] = {read_blob(), read_blob(), 0, nullptr, nullptr};
    launches = new Launch[launch_count = read_number()];
    for (size_t at = 0; at < launch_count; at++) {
        const size_t kernel = read_number(), queue = read_number(), count = read_number();
        launches[at] = {kernels[kernel], queue, new Argument[count]};
        for (size_t i = 0; i < count; i++) launches[at].arguments[i] = {read_number(), read_number(), read_blob()};
        kernels[kernel](launches[at].arguments);
    }
}

// The buffers, and then what is left in each stream.
static Blob output(size_t at) {
    if (at < buffer_count) return buffers[at];
    const Stream &stream = streams[at - buffer_count];
    return stream.stream ? stream.drain(stream.stream) : Blob();
}

template <class Real> bool is_near(const char *found, const char *wanted) {
    Real a, b;
    memcpy(&a, found, sizeof a), memcpy(&b, wanted, sizeof b);
    return a == b || (a != a && b != b) || fabs(a - b) <= HLSPORT_TOLERANCE * fmax(fabs(b), 1.0);
}

// Each byte has a rule: 0 if it is undefined, 1 if it must be equal, or the size of the real number that
// starts there.
static int compare() {
    size_t wrong = 0;
    for (size_t count = read_number(); count > 0; count--) {
        const Blob name = read_blob(), found = output(read_number()), wanted = read_blob(), rules = read_blob();
        for (size_t at = 0; at < wanted.size; at++) {
            const size_t rule = rules.bytes[at];
            const char *a = found.bytes + at, *b = wanted.bytes + at;
            if (rule == 0 || (at + rule <= found.size && (rule == 1 ? *a == *b : rule == 4 ? is_near<float>(a, b) : is_near<double>(a, b)))) continue;
            if (wrong++ < 10) printf("byte %zu of %s differs from the original's\n", at, name.bytes);
        }
    }
    printf(wrong ? "FAILED\n" : "PASSED\n");
    return wrong != 0;
}

static int run(const Kernel *kernels, int count, char **paths) {
    if (count < 2 || !(input = fopen(paths[1], "rb"))) fail(MISFIT, "give the path of a case, such as the .dat file beside this test bench");
    read_case(kernels);
    is_started = true;
    std::vector<std::thread> awaited;
    bool has_background = false;
    for (size_t at = 0; at < launch_count; at++) {
        bool is_first = true;
        for (size_t other = 0; other < at; other++) is_first &= launches[other].queue != launches[at].queue;
        if (launches[at].queue >= BACKGROUND) std::thread(run_queue, at).detach(), has_background = true;
        else if (is_first) awaited.emplace_back(run_queue, at);
    }
    for (std::thread &thread : awaited) thread.join();
    // Nothing tells when a free-running kernel has come to rest.
    if (has_background) std::this_thread::sleep_for(std::chrono::milliseconds(500));
    for (size_t at = 0; at < buffer_count; at++) {
        for (size_t i = 0; i < MARGIN; i++) {
            if (*(buffers[at].bytes - 1 - i) != 0x5a || buffers[at].bytes[buffers[at].size + i] != 0x5a) fail(OVERRUN, "it writes outside a buffer");
        }
    }
    const int status = compare();
    // Free-running kernels never end, so nothing may be torn down.
    fflush(stdout);
    _Exit(status);
}

} // namespace hlsport_bench
