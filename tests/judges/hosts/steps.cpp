// A host on the C++ bindings that asks all it may of the launch helpers.
#include "setup.hpp"

using Numbers = std::vector<int>;
const int COUNT = 36, GROUP = 6;
const size_t BYTES = COUNT * sizeof(int);

static Numbers read(cl::CommandQueue &queue, const cl::Buffer &buffer) {
    Numbers numbers(buffer.getInfo<CL_MEM_SIZE>() / sizeof(int));
    EXPECT(queue.enqueueReadBuffer(buffer, CL_TRUE, 0, numbers.size() * sizeof(int), numbers.data()) == CL_SUCCESS);
    return numbers;
}

int main(int, char **arguments) {
    const Board board("steps.aocx");
    // The names come from the command line, so the port cannot see which ports share a buffer.
    cl::Kernel reverse = board.kernel(arguments[1]), index = board.kernel(arguments[2]);
    cl::Kernel low = board.kernel(arguments[3]), high = board.kernel(arguments[4]);
    cl::CommandQueue queue = board.queue(), other = board.queue();

    // Two buffers take turns, and both are written before any argument is set.
    Numbers expected(COUNT);
    for (int i = 0; i < COUNT; i++) expected[i] = i * i;
    cl::Buffer from(board.context, CL_MEM_READ_WRITE, BYTES), to(board.context, CL_MEM_COPY_HOST_PTR, BYTES, expected.data());
    cl::Event done;
    EXPECT(queue.enqueueWriteBuffer(from, CL_FALSE, 0, BYTES, expected.data(), nullptr, &done) == CL_SUCCESS);
    done.wait();
    const auto launch = [&](size_t global, size_t local) { return queue.enqueueNDRangeKernel(reverse, cl::NullRange, global, local, nullptr, &done); };
    EXPECT(launch(COUNT, GROUP) == CL_INVALID_KERNEL_ARGS);
    for (int step = 0; step < 5; step++, std::swap(from, to)) {
        EXPECT(!reverse.setArg(0, from) && !reverse.setArg(1, to) && !reverse.setArg(2, cl::Local(GROUP * sizeof(int))));
        EXPECT(launch(COUNT, GROUP) == CL_SUCCESS);
        const Numbers old = expected;
        for (int i = 0; i < COUNT; i++) expected[i] = old[i / GROUP * GROUP + GROUP - 1 - i % GROUP] + old[i] % 2 + i / GROUP;
    }
    done.wait();
    EXPECT(read(other, from) == expected);

    // What the port cannot run is refused.
    EXPECT(launch(2048, 2048) == CL_INVALID_WORK_GROUP_SIZE && launch(COUNT, 5) == CL_INVALID_WORK_GROUP_SIZE);
    EXPECT(queue.enqueueNDRangeKernel(reverse, cl::NullRange, {COUNT, 2}, {GROUP, 1}) == CL_INVALID_WORK_GROUP_SIZE);
    reverse.setArg(2, cl::Local(20000));
    EXPECT(launch(COUNT, GROUP) == CL_INVALID_WORK_GROUP_SIZE);
    reverse.setArg(2, cl::Local(64)), reverse.setArg(0, to), reverse.setArg(1, to);
    EXPECT(launch(COUNT, GROUP) == CL_INVALID_KERNEL_ARGS);
    const cl_buffer_region part = {64, 64};
    const cl::Buffer inner = to.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &part);
    reverse.setArg(1, inner);
    EXPECT(launch(GROUP, GROUP) == CL_INVALID_KERNEL_ARGS);

    // A null local size, an offset, and a buffer whose bank a fill has fixed.
    cl::Buffer grid(board.context, CL_MEM_READ_WRITE, 32 * sizeof(int));
    queue.enqueueFillBuffer(grid, 7, 0, 32 * sizeof(int));
    index.setArg(0, grid);
    EXPECT(index.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(board.device) == 8);
    EXPECT(queue.enqueueNDRangeKernel(index, cl::NullRange, {8, 2}, {8, 1}) == CL_INVALID_WORK_GROUP_SIZE);
    EXPECT(queue.enqueueNDRangeKernel(index, {0, 2}, {8, 2}) == CL_SUCCESS);
    const Numbers cells = read(queue, grid);
    for (int i = 0; i < 32; i++) EXPECT(cells[i] == (i < 16 ? 7 : i / 8 % 2 * 100 + i % 8));

    // Two kernels write the halves of one buffer at the same time.
    const int half = 1 << 19;
    cl::Buffer halves(board.context, CL_MEM_READ_WRITE, 2 * half * sizeof(int));
    low.setArg(0, halves), low.setArg(1, half), high.setArg(0, halves), high.setArg(1, half);
    EXPECT(!other.enqueueNDRangeKernel(high, cl::NullRange, 1) && !queue.enqueueNDRangeKernel(low, cl::NullRange, 1));
    other.finish();
    const Numbers both = read(queue, halves);
    for (int i = 0; i < 2 * half; i++) EXPECT(both[i] == (i < half ? -1 : -2));
    std::puts("all is right");
}
