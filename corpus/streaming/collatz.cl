// A farm of workers for jobs of very uneven length: how many Collatz steps lead from each number to 1.
//
// The dispatcher offers each job to one worker after another, and the collector polls them all. Neither
// blocks, so one long job holds up nobody. Results carry their index, so their order does not matter.

#pragma OPENCL EXTENSION cl_intel_channels : enable

#ifndef WORKERS
#define WORKERS 3
#endif

typedef struct {
    uint index;
    uint value;
} ticket_t;

channel ticket_t jobs[WORKERS] __attribute__((depth(2)));
channel ticket_t results[WORKERS] __attribute__((depth(2)));

__kernel void dispatch(__global const ushort *restrict numbers, uint count)
{
    uint next = 0;

    while (next < count) {
        const ticket_t job = {next, numbers[next]};
        bool taken = false;

        #pragma unroll
        for (int worker = 0; worker < WORKERS; worker++) {
            if (!taken)
                taken = write_channel_nb_intel(jobs[worker], job);
        }
        if (taken)
            next++;
    }
}

__attribute__((max_global_work_dim(0)))
__attribute__((autorun))
__attribute__((num_compute_units(WORKERS)))
__kernel void work()
{
    ticket_t ticket = read_channel_intel(jobs[get_compute_id(0)]);
    uint steps = 0;

    for (uint n = ticket.value; n > 1; steps++)
        n = (n & 1) ? 3 * n + 1 : n >> 1;

    ticket.value = steps;
    write_channel_intel(results[get_compute_id(0)], ticket);
}

__kernel void collect(__global uint *restrict steps, uint count)
{
    uint received = 0;

    #pragma ivdep array(steps)
    while (received < count) {
        #pragma unroll
        for (int worker = 0; worker < WORKERS; worker++) {
            bool valid;
            const ticket_t result = read_channel_nb_intel(results[worker], &valid);
            if (valid) {
                steps[result.index] = result.value;
                received++;
            }
        }
    }
}
