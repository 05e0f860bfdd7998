// has: read_channel_nb_intel
#include <hls_stream.h>

static void work(int *data, int count, hls::stream<int> &marks) {
    marks.write(0);
    for (int i = 0; i < count; i++) data[i] = i;
    marks.write(count);
}

// The time depends on the schedule, and so is left out of the check.
static void time_it(hls::stream<int> &marks, int *report) {
    int ticks = marks.read(), last;
    while (!marks.read_nb(last)) ticks++;
    report[0] = ticks;
    report[1] = last;
}

extern "C" void timed(int *data, int count, int *report) {
#pragma HLS dataflow
    hls::stream<int> marks;
    work(data, count, marks);
    time_it(marks, report);
}
