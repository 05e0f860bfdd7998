// has: calls_kept_2
static int calls;

extern "C" void count_up(int *out) { *out = ++calls; }
extern "C" void count_down(int *out) { *out = --calls; }
