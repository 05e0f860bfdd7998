// An OpenCL library that runs compiled C++ ports, and refuses what XRT's source refuses:
//
// - a kernel is one work-item, and a null local size is no substitute for its required size;
// - an argument has exactly its size, and all but the streams are set before a launch;
// - a buffer gets its bank at its first use, and an argument in another bank then ruins the kernel;
// - the device's memory is apart from the host's, and a compute unit runs one launch at a time.
//
// Each command is a thread. Nothing is freed, so that the use of a released object can be reported.
// With XRT_MODEL_HIDES_STREAMS set, streams are no arguments, as the pipes of an OpenCL kernel are none.
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "program.h"

using namespace xrt_model;
using Bytes = std::vector<char>;

struct Counted {
    std::atomic<int> references{1};
};
struct _cl_platform_id {} platform;
struct _cl_device_id {} device;
struct _cl_context {} context;
struct _cl_event : Counted {
    std::shared_future<void> done;
};
struct _cl_command_queue : Counted {
    cl_command_queue_properties properties;
    std::vector<std::shared_future<void>> pending;
};
struct _cl_mem : Counted {
    char *bytes, *lent = nullptr;
    size_t size, offset = 0;
    cl_mem parent = nullptr;
    int bank = -1;
    int &root_bank() { return parent ? parent->bank : bank; }
};
struct _cl_program {
    const std::vector<Kernel> *kernels;
    std::map<int, void *> streams;
    std::map<const Kernel *, std::mutex> units;
};
struct _cl_kernel : Counted {
    cl_program program;
    const Kernel *code;
    std::vector<Bytes> values;
    bool has_unit = true;
};

static std::mutex queues_lock;

static cl_int refuse(cl_int status, const std::string &why) { return std::fprintf(stderr, "[XRT] %s\n", why.c_str()), status; }

template <class Object> static Object *alive(Object *object) {
    if (!object || object->references <= 0) std::_Exit(refuse(70, "a null or released object is used"));
    return object;
}

template <class Object> static Object *made(Object *object, cl_int *status, cl_int failure = CL_SUCCESS) {
    if (status) *status = failure;
    return object;
}

struct Answer {
    size_t room;
    void *value;
    size_t *size_out;
    cl_int bytes(const void *answer, size_t size) const {
        if (value && room < size) return CL_INVALID_VALUE;
        if (value) std::memcpy(value, answer, size);
        if (size_out) *size_out = size;
        return CL_SUCCESS;
    }
    cl_int text(const std::string &answer) const { return bytes(answer.c_str(), answer.size() + 1); }
    template <class Value> cl_int operator()(const Value &answer) const { return bytes(&answer, sizeof answer); }
};
#define QUERY cl_uint query, size_t room, void *value, size_t *size_out
#define ANSWER Answer{room, value, size_out}
#define ORDER cl_uint waits, const cl_event *awaited, cl_event *event

// A buffer that no argument has placed goes to the first bank.
static char *on_device(cl_mem memory, size_t offset = 0, size_t size = 0) {
    if (offset + size > alive(memory)->size) std::_Exit(refuse(70, "a transfer passes the end of its buffer"));
    if (memory->root_bank() < 0) memory->root_bank() = 0;
    return memory->bytes + offset;
}

static cl_int enqueue(cl_command_queue queue, bool blocks, ORDER, std::function<void()> work) {
    std::vector<std::shared_future<void>> before;
    for (cl_uint at = 0; at < waits; at++) before.push_back(alive(awaited[at])->done);
    std::promise<void> promise;
    const std::shared_future<void> done = promise.get_future().share();
    {
        std::lock_guard<std::mutex> lock(queues_lock);
        if (!(alive(queue)->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
            before.insert(before.end(), queue->pending.begin(), queue->pending.end()), queue->pending.clear();
        queue->pending.push_back(done);
    }
    std::thread([before, work, promise = std::move(promise)]() mutable {
        for (auto &other : before) other.wait();
        work();
        promise.set_value();
    }).detach();
    if (event) (*event = new _cl_event)->done = done;
    if (blocks) done.wait();
    return CL_SUCCESS;
}

static cl_int transfer(cl_command_queue queue, bool blocks, ORDER, void *to, const void *from, size_t size) {
    return enqueue(queue, blocks, waits, awaited, event, [=] { std::memmove(to, from, size); });
}

// The slot of each stream, and null for the other arguments.
static std::vector<void *> stream_slots(cl_program program, const Kernel &kernel) {
    std::vector<void *> slots;
    for (const Port &port : kernel.ports) slots.push_back(port.kind == STREAM ? &program->streams[port.number] : nullptr);
    return slots;
}

static size_t argument_count(cl_kernel kernel) {
    size_t count = kernel->code->ports.size();
    while (std::getenv("XRT_MODEL_HIDES_STREAMS") && count && kernel->code->ports[count - 1].kind == STREAM) count--;
    return count;
}

extern "C" {

// The platform, which has one device.

cl_int clGetPlatformIDs(cl_uint, cl_platform_id *platforms, cl_uint *count) {
    if (platforms) *platforms = &platform;
    if (count) *count = 1;
    return CL_SUCCESS;
}
cl_int clGetDeviceIDs(cl_platform_id, cl_device_type type, cl_uint, cl_device_id *devices, cl_uint *count) {
    if (!(type & (CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_DEFAULT))) return CL_DEVICE_NOT_FOUND;
    if (devices) *devices = &device;
    if (count) *count = 1;
    return CL_SUCCESS;
}
cl_int clGetPlatformInfo(cl_platform_id, QUERY) { return ANSWER.text(query == CL_PLATFORM_VERSION ? "OpenCL 1.2 " : "Xilinx"); }
cl_int clGetDeviceInfo(cl_device_id, QUERY) {
    if (query == CL_DEVICE_NAME || query == CL_DEVICE_VENDOR) return ANSWER.text("Xilinx");
    if (query == CL_DEVICE_VERSION) return ANSWER.text("OpenCL 1.2 ");
    if (query == CL_DEVICE_PLATFORM) return ANSWER(&platform);
    if (query == CL_DEVICE_TYPE) return ANSWER(cl_device_type(CL_DEVICE_TYPE_ACCELERATOR));
    return room == sizeof(cl_uint) ? ANSWER(cl_uint(4096)) : ANSWER(cl_ulong(4096));
}
cl_context clCreateContext(const cl_context_properties *, cl_uint, const cl_device_id *, void (*)(const char *, const void *, size_t, void *), void *, cl_int *status) {
    return made(&context, status);
}
cl_context clCreateContextFromType(const cl_context_properties *, cl_device_type, void (*)(const char *, const void *, size_t, void *), void *, cl_int *status) {
    return made(&context, status);
}
cl_int clGetContextInfo(cl_context, QUERY) { return query == CL_CONTEXT_DEVICES ? ANSWER(&device) : ANSWER(cl_uint(1)); }

#define LASTING(Name, type) \
    cl_int clRetain##Name(type) { return CL_SUCCESS; } \
    cl_int clRelease##Name(type) { return CL_SUCCESS; }
#define COUNTED(Name, type) \
    cl_int clRetain##Name(type object) { return alive(object)->references++, CL_SUCCESS; } \
    cl_int clRelease##Name(type object) { return object ? (alive(object)->references--, CL_SUCCESS) : CL_INVALID_VALUE; }
LASTING(Device, cl_device_id)
LASTING(Context, cl_context)
LASTING(Program, cl_program)
COUNTED(CommandQueue, cl_command_queue)
COUNTED(MemObject, cl_mem)
COUNTED(Kernel, cl_kernel)
COUNTED(Event, cl_event)

// Queues and events.

cl_command_queue clCreateCommandQueue(cl_context, cl_device_id, cl_command_queue_properties properties, cl_int *status) {
    cl_command_queue queue = new _cl_command_queue;
    queue->properties = properties;
    return made(queue, status);
}
cl_int clGetCommandQueueInfo(cl_command_queue queue, QUERY) {
    return query == CL_QUEUE_DEVICE ? ANSWER(&device) : query == CL_QUEUE_CONTEXT ? ANSWER(&context) : ANSWER(alive(queue)->properties);
}
cl_int clFlush(cl_command_queue) { return CL_SUCCESS; }
cl_int clFinish(cl_command_queue queue) {
    const auto pending = (std::lock_guard<std::mutex>(queues_lock), alive(queue)->pending);
    for (auto &command : pending) command.wait();
    return CL_SUCCESS;
}
cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    for (cl_uint at = 0; at < count; at++) alive(events[at])->done.wait();
    return CL_SUCCESS;
}
cl_int clGetEventInfo(cl_event event, cl_uint, size_t room, void *value, size_t *size_out) {
    return ANSWER(cl_int(alive(event)->done.wait_for(std::chrono::seconds(0)) == std::future_status::ready ? CL_COMPLETE : CL_RUNNING));
}
cl_int clGetEventProfilingInfo(cl_event, QUERY) { return ANSWER(cl_ulong(query)); }
cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, ORDER) { return enqueue(queue, false, waits, awaited, event, [] {}); }

// Buffers.

cl_mem clCreateBuffer(cl_context, cl_mem_flags flags, size_t size, void *data, cl_int *status) {
    if (!size || flags >> 16) return made(cl_mem(), status, refuse(CL_INVALID_VALUE, "a buffer is empty, or has another vendor's flag"));
    if (!data != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR))) return made(cl_mem(), status, CL_INVALID_HOST_PTR);
    // A card lets a kernel read beside its buffer, and real ones do.
    const size_t margin = 1 << 20;
    cl_mem memory = new _cl_mem;
    memory->bytes = (char *)mmap(nullptr, size + 2 * margin, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + margin;
    memory->size = size;
    if (flags & CL_MEM_USE_HOST_PTR) memory->lent = (char *)data;
    if (data) std::memcpy(flags & CL_MEM_COPY_HOST_PTR ? on_device(memory) : memory->bytes, data, size);
    return made(memory, status);
}
cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags, cl_buffer_create_type, const void *info, cl_int *status) {
    const cl_buffer_region &region = *(const cl_buffer_region *)info;
    cl_mem memory = new _cl_mem;
    memory->parent = alive(parent), memory->offset = region.origin, memory->size = region.size, memory->bytes = parent->bytes + region.origin;
    return made(memory, status);
}
cl_int clGetMemObjectInfo(cl_mem memory, QUERY) {
    if (query == CL_MEM_ASSOCIATED_MEMOBJECT) return ANSWER(alive(memory)->parent);
    if (query == CL_MEM_SIZE || query == CL_MEM_OFFSET) return ANSWER(query == CL_MEM_SIZE ? alive(memory)->size : memory->offset);
    return query == 0x1109 ? ANSWER(alive(memory)->root_bank()) : CL_INVALID_VALUE;
}
cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t size, const void *data, ORDER) {
    return transfer(queue, blocks, waits, awaited, event, on_device(memory, offset, size), data, size);
}
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t size, void *data, ORDER) {
    return transfer(queue, blocks, waits, awaited, event, data, on_device(memory, offset, size), size);
}
cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t start, size_t offset, size_t size, ORDER) {
    return transfer(queue, false, waits, awaited, event, on_device(to, offset, size), on_device(from, start, size), size);
}
cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem memory, const void *pattern, size_t width, size_t offset, size_t size, ORDER) {
    const Bytes bytes((const char *)pattern, (const char *)pattern + width);
    char *const to = on_device(memory, offset, size);
    return enqueue(queue, false, waits, awaited, event, [=] { for (size_t at = 0; at < size; at++) to[at] = bytes[at % width]; });
}
cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *memories, cl_mem_migration_flags flags, ORDER) {
    const std::vector<cl_mem> all(memories, memories + count);
    for (cl_mem memory : all) on_device(memory);
    return enqueue(queue, false, waits, awaited, event, [=] {
        for (cl_mem it : all)
            if (it->lent) flags & CL_MIGRATE_MEM_OBJECT_HOST ? std::memcpy(it->lent, it->bytes, it->size) : std::memcpy(it->bytes, it->lent, it->size);
    });
}
void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags, size_t offset, size_t size, ORDER, cl_int *status) {
    return made(on_device(memory, offset, size), status, enqueue(queue, blocks, waits, awaited, event, [] {}));
}
cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem, void *, ORDER) { return clEnqueueMarkerWithWaitList(queue, waits, awaited, event); }

// Programs and kernels.

cl_program clCreateProgramWithBinary(cl_context, cl_uint, const cl_device_id *, const size_t *size, const unsigned char **binary, cl_int *loaded, cl_int *status) {
    const int file = memfd_create("xclbin", 0);
    void *library = write(file, *binary, *size) < 0 ? nullptr : dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    if (!library) return made(cl_program(), status, refuse(CL_INVALID_BINARY, dlerror()));
    // A kernel's arrays lie on the stack of its thread.
    pthread_attr_t attributes;
    pthread_attr_init(&attributes), pthread_attr_setstacksize(&attributes, 64 << 20), pthread_setattr_default_np(&attributes);
    cl_program program = new _cl_program{(const std::vector<Kernel> *)dlsym(library, "xrt_model_kernels"), {}, {}};
    for (const Kernel &kernel : *program->kernels) kernel.call(stream_slots(program, kernel).data(), false), program->units[&kernel];
    for (const Kernel &kernel : *program->kernels)
        if (kernel.is_free_running)
            std::thread([&kernel, slots = stream_slots(program, kernel)] { for (;;) kernel.call(slots.data(), true), std::this_thread::yield(); }).detach();
    if (loaded) *loaded = CL_SUCCESS;
    return made(program, status);
}
cl_program clCreateProgramWithSource(cl_context, cl_uint, const char **, const size_t *, cl_int *status) {
    return made(cl_program(), status, refuse(CL_INVALID_OPERATION, "there is no compiler"));
}
cl_int clBuildProgram(cl_program, cl_uint, const cl_device_id *, const char *, void (*)(cl_program, void *), void *) { return CL_SUCCESS; }
cl_int clGetProgramBuildInfo(cl_program, cl_device_id, cl_uint, size_t room, void *value, size_t *size_out) { return ANSWER.text(""); }
cl_int clGetProgramInfo(cl_program program, QUERY) {
    std::string names;
    for (const Kernel &kernel : *program->kernels) names += (names.empty() ? "" : ";") + std::string(kernel.name);
    return query == CL_PROGRAM_KERNEL_NAMES ? ANSWER.text(names) : query == CL_PROGRAM_DEVICES ? ANSWER(&device) : ANSWER(cl_uint(1));
}
cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status) {
    for (const Kernel &code : *program->kernels) {
        if (std::strcmp(code.name, name) || code.is_free_running) continue;
        cl_kernel kernel = new _cl_kernel;
        kernel->program = program, kernel->code = &code, kernel->values.resize(code.ports.size());
        return made(kernel, status);
    }
    return made(cl_kernel(), status, refuse(CL_INVALID_KERNEL_NAME, std::string("there is no kernel ") + name));
}
cl_int clGetKernelInfo(cl_kernel kernel, QUERY) {
    if (query == CL_KERNEL_NUM_ARGS) return ANSWER(cl_uint(argument_count(alive(kernel))));
    return query == CL_KERNEL_CONTEXT ? ANSWER(&context) : query == CL_KERNEL_FUNCTION_NAME ? ANSWER.text(kernel->code->name) : CL_INVALID_VALUE;
}
cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, QUERY) {
    const std::string name = alive(kernel)->code->ports.at(index).name;
    // Vitis gives an ending to a name that is a keyword of VHDL.
    return query == CL_KERNEL_ARG_NAME ? ANSWER.text(name == "in" || name == "out" ? name + "_r" : name) : CL_INVALID_VALUE;
}
cl_int clGetKernelWorkGroupInfo(cl_kernel, cl_device_id, QUERY) {
    const size_t ones[3] = {1, 1, 1};
    return query == CL_KERNEL_COMPILE_WORK_GROUP_SIZE ? ANSWER(ones) : ANSWER(ones[0]);
}
cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    if (index >= argument_count(alive(kernel))) return refuse(CL_INVALID_ARG_INDEX, "there is no such argument");
    const Port &port = kernel->code->ports[index];
    const std::string name = port.name + std::string(" of ") + kernel->code->name;
    if (port.kind == STREAM) return value ? refuse(CL_INVALID_VALUE, name + " is a stream") : CL_SUCCESS;
    if (!value || size != (port.kind == VALUE ? port.size : sizeof(cl_mem))) return refuse(CL_INVALID_ARG_SIZE, name + " has another size");
    if (port.kind != VALUE) {
        cl_mem memory = alive(*(cl_mem *)value);
        if (memory->root_bank() < 0) memory->root_bank() = port.number;
        kernel->has_unit &= memory->root_bank() == port.number;
        if (!kernel->has_unit) return refuse(CL_MEM_OBJECT_ALLOCATION_FAILURE, name + " is in another bank than its buffer");
        if (port.kind == WORDS && (memory->parent ? memory->parent : memory)->size % 64 && !memory->lent)
            return refuse(CL_INVALID_MEM_OBJECT, name + " would read past the end of its buffer");
    }
    kernel->values[index].assign((const char *)value, (const char *)value + size);
    return CL_SUCCESS;
}
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *, const size_t *global, const size_t *local, ORDER) {
    const Kernel &code = *alive(kernel)->code;
    for (cl_uint axis = 0; axis < dimensions; axis++)
        if (!local || local[axis] != 1 || global[axis] != 1) return refuse(CL_INVALID_WORK_GROUP_SIZE, code.name + std::string(" is one work-item"));
    for (size_t at = 0; at < code.ports.size(); at++)
        if (code.ports[at].kind != STREAM && (kernel->values[at].empty() || !kernel->has_unit))
            return refuse(CL_INVALID_KERNEL_ARGS, code.ports[at].name + std::string(" is not set"));
    std::mutex *const unit = &kernel->program->units.at(&code);
    return enqueue(queue, false, waits, awaited, event, [&code, unit, values = kernel->values, arguments = stream_slots(kernel->program, code)]() mutable {
        for (size_t at = 0; at < values.size(); at++)
            if (code.ports[at].kind != STREAM) arguments[at] = code.ports[at].kind == VALUE ? values[at].data() : (*(cl_mem *)values[at].data())->bytes;
        std::lock_guard<std::mutex> lock(*unit);
        code.call(arguments.data(), true);
    });
}
cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, ORDER) {
    const size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, waits, awaited, event);
}

// For the native API in include/xrt.
int xrt_model_bank_of(cl_kernel kernel, int index) { return kernel->code->ports.at(index).number; }
void xrt_model_place(cl_mem memory, int bank) { memory->bank = bank; }

} // extern "C"
