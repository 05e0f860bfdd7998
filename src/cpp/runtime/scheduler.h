// Runs a port's kernels in turn on one thread, for `hlsport check`. They change over where a
// stream makes one wait, so every run of one case is the same.
#define HLSPORT_BENCH
#define _XOPEN_SOURCE 700
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

namespace hlsport_bench {

// The exit statuses by which hlsport tells these from a crash.
enum { DEADLOCKED = 70, SPINNING = 71 };

struct Text {
    char *bytes;
    size_t size, room;
    void add(const void *more, size_t count) {
        if (size + count > room && !(bytes = (char *)realloc(bytes, room = 2 * (size + count)))) exit(SPINNING);
        memcpy(bytes + size, more, count);
        size += count;
    }
};

// Tokens that have moved, and kernels that have ended.
static unsigned long progress;

struct Fifo {
    const char *name;
    size_t token_size, capacity = 2, taken = 0;
    Text held = {};

    Fifo(const char *name, size_t token_size) : name(name), token_size(token_size) {}
    size_t count() const { return (held.size - taken) / token_size; }
    bool give(const void *token) { return count() < capacity && (held.add(token, token_size), ++progress); }
    bool take(void *token) {
        if (count() == 0) return false;
        memcpy(token, held.bytes + taken, token_size);
        taken += token_size;
        if (taken > held.size / 2) memmove(held.bytes, held.bytes + taken, held.size -= taken), taken = 0;
        return ++progress;
    }
};

struct Task {
    ucontext_t context;
    void (*run)(size_t);
    size_t argument;
    bool is_awaited, is_done;
    const char *kernel;
    const Fifo *waits_for;
    Text *printed;
    Task *next;
};
static Task *tasks, *current;
static ucontext_t scheduler;

static void yield() { if (current) swapcontext(&current->context, &scheduler); }
static void wait_for(const Fifo &fifo) { current->waits_for = &fifo; yield(); current->waits_for = nullptr; }
// A kernel that polls may never wait, so the others get a turn after each poll.
static bool polled(bool outcome) { yield(); return outcome; }
static void now_running(const char *kernel, Text *printed) { current->kernel = kernel, current->printed = printed; }

static void spawn(void (*run)(size_t), size_t argument, bool is_awaited, size_t among) {
    const size_t stack_size = (among > 16 ? 32 : 256) << 20, filled = 1 << 18;
    Task *task = new Task(), **end = &tasks;
    char *stack = (char *)malloc(stack_size);
    if (!stack) exit(SPINNING);
    // A variable that has lost its initialiser must not start as zero by luck.
    memset(stack + stack_size - filled, 0x42, filled);
    task->run = run, task->argument = argument, task->is_awaited = is_awaited;
    getcontext(&task->context);
    task->context.uc_stack.ss_sp = stack, task->context.uc_stack.ss_size = stack_size;
    task->context.uc_link = &scheduler;
    makecontext(&task->context, [] { current->run(current->argument); current->is_done = true, progress++; }, 0);
    while (*end) end = &(*end)->next;
    *end = task;
}

// Runs until the host's queues are done and the free-running kernels have come to rest.
static void run_tasks() {
    const unsigned long patience = 3000000, rest = 20000, overtime = 300000;
    for (unsigned long idle = 0, late = 0;;) {
        const unsigned long before = progress;
        bool is_awaited = false, is_busy = false;
        for (current = tasks; current; current = current->next) {
            if (!current->is_done) swapcontext(&scheduler, &current->context);
            is_awaited |= current->is_awaited && !current->is_done;
            is_busy |= !current->is_done && !current->waits_for;
        }
        idle = progress == before ? idle + 1 : 0;
        const bool is_stuck = idle > 1 && !is_busy;
        if (!is_awaited && (is_stuck || idle > rest || ++late > overtime)) return;
        if (!is_stuck && idle <= patience) continue;
        for (Task *task = tasks; task; task = task->next) {
            const Fifo *fifo = task->waits_for;
            if (fifo) fprintf(stderr, "`%s` waits for `%s`, which holds %zu of %zu\n", task->kernel, fifo->name, fifo->count(), fifo->capacity);
        }
        exit(is_stuck ? DEADLOCKED : SPINNING);
    }
}

// Set before any of the port's code runs. Its standard output is kept for questions to hlsport.
static const int questions = [] {
    const rlim_t seconds = atol(getenv("HLSPORT_SECONDS"));
    const rlimit time = {seconds, seconds + 1}, memory = {rlim_t(64) << 30, rlim_t(64) << 30}, file = {1 << 30, 1 << 30}, none = {0, 0};
    setrlimit(RLIMIT_CPU, &time), setrlimit(RLIMIT_AS, &memory), setrlimit(RLIMIT_FSIZE, &file), setrlimit(RLIMIT_CORE, &none);
    alarm(30 * seconds);
    const int original = dup(1);
    return dup2(2, 1), original;
}();

// The result of an inexact function: the interpreter's if the port's own is near it.
static double settle(const char *name, int bits, double result, double x, double y) {
    struct Question { char name[16]; double bits, result, x, y; } question = {{}, double(bits), result, x, y};
    static struct { Question question; double answer; } known[1 << 12];
    strncpy(question.name, name, sizeof question.name - 1);
    unsigned long hash;
    memcpy(&hash, &x, sizeof hash);
    auto &entry = known[hash * 0x9e3779b97f4a7c15 >> 52];
    if (memcmp(&entry.question, &question, sizeof question) != 0) {
        entry.question = question;
        if (write(questions, &question, sizeof question) < 0 || read(0, &entry.answer, sizeof entry.answer) <= 0) abort();
    }
    return entry.answer;
}

// Marks a changed place as executed.
static Text hits;
static int mark(size_t place) {
    while (hits.size <= place) hits.add("", 1);
    return hits.bytes[place] = 1;
}
constexpr int hit(size_t place) { return __builtin_is_constant_evaluated() ? 0 : mark(place); }

} // namespace hlsport_bench

extern "C" int printf(const char *format, ...) {
    static char line[1 << 16];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (hlsport_bench::current) hlsport_bench::current->printed->add(line, strlen(line));
    return 0;
}
