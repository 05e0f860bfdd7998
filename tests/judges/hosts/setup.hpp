#pragma once
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <cstdio>
#include <fstream>
#include <iterator>

struct Board {
    cl::Context context{CL_DEVICE_TYPE_ACCELERATOR};
    cl::Device device = context.getInfo<CL_CONTEXT_DEVICES>()[0];
    cl::Program program;

    explicit Board(const char *path) {
        std::ifstream in(path, std::ios::binary);
        program = cl::Program(context, {device}, {{std::istreambuf_iterator<char>(in), {}}});
    }

    cl::CommandQueue queue() const { return cl::CommandQueue(context, device); }
    // In another file, so that the name is known only at run time.
    cl::Kernel kernel(const std::string &name) const;
};

#define EXPECT(condition) ((condition) ? void() : (std::printf("line %d fails\n", __LINE__), std::exit(1)))
