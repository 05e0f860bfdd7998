#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <vector>

using Bytes = std::vector<unsigned char>;

[[noreturn]] inline void fail(const std::string &message) {
    std::fprintf(stderr, "error: %s\n", message.c_str());
    std::_Exit(1);
}

inline void check(cl_int status, const std::string &step) {
    if (status != CL_SUCCESS) fail(step + " failed with OpenCL error " + std::to_string(status));
}

inline Bytes read_file(const std::string &path) {
    std::ifstream in(path, std::ios::binary);
    if (!in) fail("cannot read " + path);
    return Bytes(std::istreambuf_iterator<char>(in), {});
}

// The first contents of buffers.

inline Bytes hex(const std::string &digits) {
    Bytes bytes;
    for (size_t at = 0; at < digits.size(); at += 2) bytes.push_back(std::stoi(digits.substr(at, 2), nullptr, 16));
    return bytes;
}

inline Bytes filled(size_t count, const Bytes &element) {
    Bytes bytes(count * element.size());
    for (size_t at = 0; at < bytes.size(); at++) bytes[at] = element[at % element.size()];
    return bytes;
}

// The data of a little-endian .npy file in C order, which follows its header.
inline Bytes npy_data(const std::string &path, size_t size) {
    Bytes file = read_file(path);
    size_t header = file.size() < 12 ? 12 : file[6] == 1 ? 10 : 12 + (file[10] << 16) + (size_t(file[11]) << 24);
    if (file.size() < header || file.size() != header + file[8] + (file[9] << 8) + size)
        fail(path + " does not hold " + std::to_string(size) + " bytes of data");
    return Bytes(file.end() - size, file.end());
}

// SplitMix64, seeded from the buffer's name as `hlsport run` seeds it.
struct Random {
    uint64_t state;

    Random(uint64_t seed, const std::string &name) : state(seed) {
        for (unsigned char letter : name) state = bits() ^ letter;
    }

    uint64_t bits() {
        uint64_t mixed = state += 0x9E3779B97F4A7C15u;
        mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9u;
        mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EBu;
        return mixed ^ (mixed >> 31);
    }

    Bytes integers(size_t count, size_t width, uint64_t low, uint64_t high) {
        Bytes bytes(count * width);
        for (size_t at = 0; at < bytes.size(); at += width) {
            uint64_t choices = high - low + 1;
            uint64_t value = low + (choices ? uint64_t((__uint128_t(bits()) * choices) >> 64) : bits());
            std::memcpy(&bytes[at], &value, width);
        }
        return bytes;
    }

    template <class Float> Bytes floats(size_t count, double low, double high) {
        Bytes bytes(count * sizeof(Float));
        for (size_t at = 0; at < bytes.size(); at += sizeof(Float)) {
            double share = (bits() >> 11) * 0x1p-53;
            volatile double from_low = low * (1 - share), from_high = high * share; // never fused
            Float value = Float(std::min(std::max(from_low + from_high, low), high));
            std::memcpy(&bytes[at], &value, sizeof value);
        }
        return bytes;
    }
};

// The device.

struct Buffer {
    std::string name, type, shape; // as NumPy writes the last two
    Bytes bytes;
    cl_mem memory;
};

struct Local {
    size_t bytes;
};

struct Argument {
    size_t size;
    const Buffer *buffer = nullptr;
    Bytes value;

    Argument(const Buffer &buffer) : size(sizeof(cl_mem)), buffer(&buffer) {}
    Argument(Local local) : size(local.bytes) {}
    Argument(const Bytes &value) : size(value.size()), value(value) {}
};

template <class Scalar> Bytes value(Scalar scalar) {
    auto first = reinterpret_cast<const unsigned char *>(&scalar);
    return Bytes(first, first + sizeof scalar);
}

class Device {
  public:
    // `file` is a compiled program, or OpenCL C for a platform that compiles with `options` itself.
    Device(const std::string &platform_name, const std::string &file, const std::string &options) {
        cl_int status;
        check(clGetDeviceIDs(find_platform(platform_name), CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "finding a device");
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
        check(status, "creating a context");

        Bytes bytes = read_file(file);
        size_t size = bytes.size();
        const unsigned char *binary = bytes.data();
        const char *source = reinterpret_cast<const char *>(binary);
        std::filesystem::path path = std::filesystem::absolute(file);
        bool is_source = path.extension() == ".cl" || path.extension() == ".CL";
        program = is_source ? clCreateProgramWithSource(context, 1, &source, &size, &status)
                            : clCreateProgramWithBinary(context, 1, &device, &size, &binary, nullptr, &status);
        check(status, "loading " + file);
        std::string folder = path.parent_path().string();
        if (folder.find(' ') != std::string::npos) folder = '"' + folder + '"';
        std::string flags = is_source ? options + " -I " + folder : "";
        if (clBuildProgram(program, 1, &device, flags.c_str(), nullptr, nullptr) != CL_SUCCESS) {
            size_t length = 0;
            clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &length);
            std::string log(length, '\0');
            clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, length, log.data(), nullptr);
            fail("cannot build " + file + "\n" + log);
        }
    }

    const Buffer &buffer(const std::string &name, const std::string &type, const std::string &shape, Bytes bytes) {
        cl_int status;
        cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, std::max<size_t>(bytes.size(), 1), nullptr, &status);
        check(status, "creating buffer " + name);
        return buffers.emplace_back(Buffer{name, type, shape, std::move(bytes), memory});
    }

    // Launches of one queue run in order, and those of different queues together.
    void launch(unsigned queue, const std::string &name, std::vector<size_t> global, std::vector<size_t> local,
                const std::vector<Argument> &arguments) {
        cl_kernel kernel = create_kernel(name);
        for (cl_uint at = 0; at < arguments.size(); at++) {
            const Argument &argument = arguments[at];
            const void *bytes = argument.value.empty() ? nullptr : argument.value.data();
            check(clSetKernelArg(kernel, at, argument.size, argument.buffer ? &argument.buffer->memory : bytes),
                  "setting argument " + std::to_string(at) + " of " + name);
        }
        if (!queues.count(queue)) queues[queue] = create_queue();
        launches.push_back({name, kernel, queues[queue], global, local});
    }

    // For a kernel that never ends: it gets a queue of its own, for which nothing waits.
    void start(const std::string &name) { launches.push_back({name, create_kernel(name), create_queue(), {1}, {1}}); }

    // Buffers are filled only now, when their arguments have told the run time which bank each belongs in.
    void run() {
        cl_command_queue transfers = create_queue();
        for (Buffer &buffer : buffers)
            if (!buffer.bytes.empty())
                check(clEnqueueWriteBuffer(transfers, buffer.memory, CL_TRUE, 0, buffer.bytes.size(), buffer.bytes.data(),
                                           0, nullptr, nullptr), "writing " + buffer.name);
        // A blocking write may return once it has a copy, and the kernels are on other queues.
        check(clFinish(transfers), "writing the buffers");
        for (Launch &launch : launches) {
            check(clEnqueueNDRangeKernel(launch.queue, launch.kernel, cl_uint(launch.global.size()), nullptr,
                                         launch.global.data(), launch.local.data(), 0, nullptr, nullptr),
                  "launching " + launch.name);
            check(clFlush(launch.queue), "launching " + launch.name);
        }
        for (auto &[number, queue] : queues) check(clFinish(queue), "waiting for queue " + std::to_string(number));
        for (Buffer &buffer : buffers)
            if (!buffer.bytes.empty())
                check(clEnqueueReadBuffer(transfers, buffer.memory, CL_TRUE, 0, buffer.bytes.size(), buffer.bytes.data(),
                                          0, nullptr, nullptr), "reading " + buffer.name);
    }

    // Writes each buffer as FOLDER/NAME.npy.
    void save(const std::string &folder) const {
        std::error_code ignored;
        std::filesystem::create_directories(folder, ignored);
        for (const Buffer &buffer : buffers) {
            std::string header = "{'descr': '" + buffer.type + "', 'fortran_order': False, 'shape': " + buffer.shape + "}";
            header += std::string(63 - (10 + header.size()) % 64, ' ') + "\n";
            std::string path = folder + "/" + buffer.name + ".npy";
            std::ofstream out(path, std::ios::binary);
            out << "\x93NUMPY\x01" << '\0' << char(header.size() % 256) << char(header.size() / 256) << header;
            out.write(reinterpret_cast<const char *>(buffer.bytes.data()), std::streamsize(buffer.bytes.size()));
            out.close();
            if (!out) fail("cannot write " + path);
        }
    }

  private:
    struct Launch {
        std::string name;
        cl_kernel kernel;
        cl_command_queue queue;
        std::vector<size_t> global, local;
    };

    static cl_platform_id find_platform(const std::string &wanted) {
        cl_uint count = 0;
        clGetPlatformIDs(0, nullptr, &count);
        std::vector<cl_platform_id> platforms(count);
        if (count) check(clGetPlatformIDs(count, platforms.data(), nullptr), "listing the platforms");
        std::string names;
        for (cl_platform_id platform : platforms) {
            char name[256] = "";
            cl_uint devices = 0;
            clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, nullptr);
            clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &devices);
            if (devices && std::strstr(name, wanted.c_str())) return platform;
            names += std::string("\n  ") + name;
        }
        fail("no platform with a device has \"" + wanted + "\" in its name; there are " + std::to_string(count) + names);
    }

    cl_command_queue create_queue() const {
        cl_int status;
        cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
        check(status, "creating a queue");
        return queue;
    }

    cl_kernel create_kernel(const std::string &name) const {
        cl_int status;
        cl_kernel kernel = clCreateKernel(program, name.c_str(), &status);
        check(status, "finding kernel " + name);
        return kernel;
    }

    cl_device_id device;
    cl_context context;
    cl_program program;
    std::deque<Buffer> buffers;
    std::map<unsigned, cl_command_queue> queues;
    std::vector<Launch> launches;
};
