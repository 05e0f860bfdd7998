/* Synthesis takes an assertion as a promise, so a run in which one fails is a fault. */
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) __hlsport_assert((__VA_ARGS__))
#endif
#ifndef __cplusplus
#define static_assert _Static_assert
#endif
