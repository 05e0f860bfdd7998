// The device, through OpenCL.

#include <CL/cl.h>

inline void check(cl_int status, const std::string &step) {
    if (status != CL_SUCCESS) fail(step + " failed with OpenCL error " + std::to_string(status));
}

class Device {
  public:
    std::deque<Buffer> buffers;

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
        const Buffer &buffer = buffers.emplace_back(Buffer{name, type, shape, std::move(bytes)});
        memories[&buffer] = memory;
        return buffer;
    }

    // Launches of one queue run in order, and those of different queues together.
    void launch(unsigned queue, const std::string &name, std::vector<size_t> global, std::vector<size_t> local,
                const std::vector<Argument> &arguments) {
        cl_kernel kernel = create_kernel(name);
        for (cl_uint at = 0; at < arguments.size(); at++) {
            const Argument &argument = arguments[at];
            const void *bytes = argument.value.empty() ? nullptr : argument.value.data();
            const std::string step = "setting argument " + std::to_string(at) + " of " + name;
            if (argument.buffer) check(clSetKernelArg(kernel, at, sizeof(cl_mem), &memories[argument.buffer]), step);
            else if (argument.size) check(clSetKernelArg(kernel, at, argument.size, bytes), step);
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
                check(clEnqueueWriteBuffer(transfers, memories[&buffer], CL_TRUE, 0, buffer.bytes.size(), buffer.bytes.data(),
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
                check(clEnqueueReadBuffer(transfers, memories[&buffer], CL_TRUE, 0, buffer.bytes.size(), buffer.bytes.data(),
                                          0, nullptr, nullptr), "reading " + buffer.name);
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
    std::map<const Buffer *, cl_mem> memories;
    std::map<unsigned, cl_command_queue> queues;
    std::vector<Launch> launches;
};
