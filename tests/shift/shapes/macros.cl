// 1 delay line
enum { LENGTH = 120 };
#define AT(i) line[i]
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define SHIFT(array) do { _Pragma("unroll") for (int i = 0; i < LENGTH - 1; i++) array[i] = array[i + 1]; } while (0)
kernel void k(global const int *restrict in, global int *restrict out, int n)
{
    int line[LENGTH] = {0};
    for (int t = 0; t < n; t++) {
        SHIFT(line);
        AT(LENGTH - 1) = in[t];
        out[t] = MAX(AT(0), line[LENGTH - 2]);
#ifdef TRACE
        printf("%d", line[60]);
#endif
    }
}
