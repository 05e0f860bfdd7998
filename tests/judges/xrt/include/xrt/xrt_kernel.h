// The part of XRT's native API that generated hosts use, on top of runtime.cpp.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

extern "C" int xrt_model_bank_of(cl_kernel, int);
extern "C" void xrt_model_place(cl_mem, int);

enum xclBOSyncDirection { XCL_BO_SYNC_BO_TO_DEVICE, XCL_BO_SYNC_BO_FROM_DEVICE };
enum ert_cmd_state { ERT_CMD_STATE_COMPLETED = 4 };

namespace xrt {

inline void require(bool holds) {
    if (!holds) throw std::runtime_error("refused");
}

struct uuid {
    cl_program program;
};

struct device {
    explicit device(unsigned) {}
    uuid load_xclbin(const std::string &path) {
        std::ifstream in(path, std::ios::binary);
        const std::vector<unsigned char> bytes(std::istreambuf_iterator<char>(in), {});
        const unsigned char *first = bytes.data();
        const size_t size = bytes.size();
        const uuid loaded{clCreateProgramWithBinary(nullptr, 1, nullptr, &size, &first, nullptr, nullptr)};
        return require(loaded.program), loaded;
    }
};

struct bo {
    cl_mem memory;
    std::shared_ptr<std::vector<char>> host;
    bo(const device &, size_t size, unsigned bank)
        : memory(clCreateBuffer(nullptr, 0, size, nullptr, nullptr)), host(new std::vector<char>(size)) {
        xrt_model_place(memory, bank);
    }
    void write(const void *from, size_t size, size_t at) { std::memcpy(host->data() + at, from, size); }
    void read(void *to, size_t size, size_t at) { std::memcpy(to, host->data() + at, size); }
    void sync(xclBOSyncDirection direction) {
        const cl_command_queue queue = clCreateCommandQueue(nullptr, nullptr, 0, nullptr);
        if (direction == XCL_BO_SYNC_BO_TO_DEVICE) clEnqueueWriteBuffer(queue, memory, true, 0, host->size(), host->data(), 0, nullptr, nullptr);
        else clEnqueueReadBuffer(queue, memory, true, 0, host->size(), host->data(), 0, nullptr, nullptr);
    }
};

struct kernel {
    cl_kernel handle;
    kernel(const device &, const uuid &id, const std::string &name) : handle(clCreateKernel(id.program, name.c_str(), nullptr)) { require(handle); }
    int group_id(int index) const { return xrt_model_bank_of(handle, index); }
};

struct run {
    cl_kernel handle;
    cl_command_queue queue = clCreateCommandQueue(nullptr, nullptr, 0, nullptr);
    explicit run(const kernel &kernel) : handle(kernel.handle) {}
    void set_arg(int index, const void *value, size_t size) { require(clSetKernelArg(handle, index, size, value) == CL_SUCCESS); }
    void set_arg(int index, const bo &buffer) { set_arg(index, &buffer.memory, sizeof buffer.memory); }
    void start() { require(clEnqueueTask(queue, handle, 0, nullptr, nullptr) == CL_SUCCESS); }
    ert_cmd_state wait() const { return clFinish(queue), ERT_CMD_STATE_COMPLETED; }
};

} // namespace xrt
