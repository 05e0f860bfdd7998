#pragma GCC diagnostic pop

#define clCreateKernel hlsportCreateKernel
#define clSetKernelArg hlsportSetKernelArg
#define clGetKernelWorkGroupInfo hlsportGetKernelWorkGroupInfo
#define clRetainKernel hlsportRetainKernel
#define clReleaseKernel hlsportReleaseKernel
#define clEnqueueNDRangeKernel hlsportEnqueueNDRangeKernel
#define clEnqueueTask hlsportEnqueueTask
#define clCreateBuffer hlsportCreateBuffer
#define clEnqueueWriteBuffer hlsportEnqueueWriteBuffer
#define clGetMemObjectInfo hlsportGetMemObjectInfo
#define clRetainMemObject hlsportRetainMemObject
#define clReleaseMemObject hlsportReleaseMemObject
#define clCreateSubBuffer(memory, ...) clCreateSubBuffer(hlsport_placed(memory), __VA_ARGS__)
#define clEnqueueReadBuffer(queue, memory, ...) clEnqueueReadBuffer(queue, hlsport_placed(memory), __VA_ARGS__)
#define clEnqueueReadBufferRect(queue, memory, ...) clEnqueueReadBufferRect(queue, hlsport_placed(memory), __VA_ARGS__)
#define clEnqueueWriteBufferRect(queue, memory, ...) clEnqueueWriteBufferRect(queue, hlsport_placed(memory), __VA_ARGS__)
#define clEnqueueFillBuffer(queue, memory, ...) clEnqueueFillBuffer(queue, hlsport_placed(memory), __VA_ARGS__)
#define clEnqueueMapBuffer(queue, memory, ...) clEnqueueMapBuffer(queue, hlsport_placed(memory), __VA_ARGS__)
#define clEnqueueCopyBuffer(queue, from, to, ...) clEnqueueCopyBuffer(queue, hlsport_placed(from), hlsport_placed(to), __VA_ARGS__)
#define clEnqueueCopyBufferRect(queue, from, to, ...) clEnqueueCopyBufferRect(queue, hlsport_placed(from), hlsport_placed(to), __VA_ARGS__)
#define clEnqueueMigrateMemObjects(queue, count, memories, ...) \
    clEnqueueMigrateMemObjects(queue, count, hlsport_all_placed(count, memories), __VA_ARGS__)

#endif
