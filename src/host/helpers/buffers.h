/* Buffers. XRT fixes a buffer's bank at its first use, and only an argument tells it the right one. */

#define HLSPORT_MEM_BANK 0x1109 /* CL_MEM_BANK, of cl_ext_xilinx.h */

struct hlsport_buffer {
    struct hlsport_buffer *next;
    cl_mem memory;
    cl_context context;
    unsigned references;
    size_t size;         /* as the host asked for it */
    int is_placed;       /* whether XRT may have chosen its bank */
    char *held;          /* what was written before that */
    cl_device_id device; /* and for which device, if a queue told */
};

/* The bytes that a buffer or sub-buffer covers. */
struct hlsport_range {
    cl_mem root;
    size_t offset, size;
};

HLSPORT_FUNCTION size_t hlsport_padded(size_t size) {
    return (size + HLSPORT_WORD_BYTES - 1) / HLSPORT_WORD_BYTES * HLSPORT_WORD_BYTES;
}

/* The link that leads to a buffer's record, or the null one at the end of the list. */
HLSPORT_FUNCTION struct hlsport_buffer **hlsport_find_buffer(cl_mem memory) {
    struct hlsport_buffer **link = &hlsport_shared.buffers;
    while (*link && (*link)->memory != memory) link = &(*link)->next;
    return link;
}

HLSPORT_FUNCTION struct hlsport_range hlsport_range_of(cl_mem memory) {
    struct hlsport_range range = {0, 0, 0};
    if (!memory) return range;
    clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof range.root, &range.root, NULL);
    clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof range.size, &range.size, NULL);
    if (range.root) clGetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof range.offset, &range.offset, NULL);
    else range.root = memory;
    return range;
}

HLSPORT_FUNCTION int hlsport_overlap(struct hlsport_range a, struct hlsport_range b) {
    return a.root && a.root == b.root && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

/* Negative until the buffer has a bank, and on other run times than XRT. */
HLSPORT_FUNCTION int hlsport_bank_of(cl_mem memory) {
    int bank = -1;
    return clGetMemObjectInfo(memory, HLSPORT_MEM_BANK, sizeof bank, &bank, NULL) == CL_SUCCESS ? bank : -1;
}

/* Sends the held writes of a buffer to the device. */
HLSPORT_FUNCTION cl_int hlsport_place(cl_mem memory) {
    struct hlsport_buffer *buffer = *hlsport_find_buffer(memory);
    cl_int status = CL_SUCCESS;
    cl_command_queue queue;
    if (buffer) buffer->is_placed = 1;
    if (!buffer || !buffer->held) return CL_SUCCESS;
    if (!buffer->device) {
        cl_device_id devices[64];
        status = clGetContextInfo(buffer->context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL);
        if (status != CL_SUCCESS) return status;
        buffer->device = devices[0];
    }
    queue = clCreateCommandQueue(buffer->context, buffer->device, 0, &status);
    if (!queue) return status;
    status = clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, buffer->size, buffer->held, 0, NULL, NULL);
    if (status == CL_SUCCESS) status = clFinish(queue);
    clReleaseCommandQueue(queue);
    if (status == CL_SUCCESS) free(buffer->held), buffer->held = NULL;
    return status;
}

/* Readies a buffer for any command. Gives null, which the command refuses, if its held writes fail. */
HLSPORT_FUNCTION cl_mem hlsport_placed(cl_mem memory) {
    cl_int status;
    hlsport_lock();
    status = hlsport_place(memory);
    hlsport_shared.is_busy = 1;
    hlsport_unlock();
    return status == CL_SUCCESS ? memory : HLSPORT_FAIL((cl_mem)0, "writing a buffer failed with error %d", status);
}

HLSPORT_FUNCTION const cl_mem *hlsport_all_placed(cl_uint count, const cl_mem *memories) {
    cl_uint at;
    for (at = 0; memories && at < count; at++)
        if (!hlsport_placed(memories[at])) return NULL;
    return memories;
}

HLSPORT_FUNCTION cl_mem hlsportCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *data, cl_int *status) {
    const int copies = (flags & CL_MEM_COPY_HOST_PTR) && data && size, holds = copies && HLSPORT_SEVERAL_BANKS;
    /* Memory that the host lends cannot grow. */
    const size_t padded = data && !copies ? size : hlsport_padded(size);
    char *copy = copies ? (char *)memcpy(hlsport_allocate(padded, 1), data, size) : NULL;
    struct hlsport_buffer *buffer;
    cl_mem memory;
    if (holds) flags &= ~(cl_mem_flags)(CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
    memory = clCreateBuffer(context, flags, padded, holds ? NULL : copies ? copy : data, status);
    if (!memory || !holds) free(copy), copy = NULL;
    if (!memory) return memory;
    buffer = (struct hlsport_buffer *)hlsport_allocate(1, sizeof *buffer);
    buffer->memory = memory, buffer->context = context, buffer->references = 1, buffer->size = size;
    buffer->held = copy, buffer->is_placed = data && !holds;
    hlsport_lock();
    buffer->next = hlsport_shared.buffers, hlsport_shared.buffers = buffer;
    hlsport_unlock();
    return memory;
}

HLSPORT_FUNCTION cl_int hlsportEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset, size_t size,
                                                  const void *data, cl_uint waits, const cl_event *awaited, cl_event *event) {
    struct hlsport_buffer *buffer;
    cl_command_queue_properties order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    int holds, is_drained;
    /* A blocking write waits for all before it on an in-order queue, whether it is held or not. */
    if (HLSPORT_SEVERAL_BANKS && blocks) clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof order, &order, NULL);
    is_drained = !(order & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) && clFinish(queue) == CL_SUCCESS;
    hlsport_lock();
    buffer = *hlsport_find_buffer(memory);
    /* The data is copied now, so nothing that is pending may be about to produce it. */
    holds = HLSPORT_SEVERAL_BANKS && buffer && !buffer->is_placed && !waits && (is_drained || !hlsport_shared.is_busy);
    holds = holds && data && offset <= buffer->size && size <= buffer->size - offset;
    if (holds) {
        if (!buffer->held) buffer->held = (char *)hlsport_allocate(buffer->size, 1);
        memcpy(buffer->held + offset, data, size);
        clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof buffer->device, &buffer->device, NULL);
    } else if (hlsport_place(memory) != CL_SUCCESS) {
        memory = NULL;
    }
    hlsport_unlock();
    if (!holds) return clEnqueueWriteBuffer(queue, memory, blocks, offset, size, data, waits, awaited, event);
    if (event) {
        const cl_int status = clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
        return status == CL_SUCCESS && blocks ? clWaitForEvents(1, event) : status;
    }
    return CL_SUCCESS;
}

/* The host sees a buffer's size without the padding. */
HLSPORT_FUNCTION cl_int hlsportGetMemObjectInfo(cl_mem memory, cl_mem_info query, size_t room, void *value, size_t *size_out) {
    size_t size = 0;
    hlsport_lock();
    if (query == CL_MEM_SIZE && *hlsport_find_buffer(memory)) size = (*hlsport_find_buffer(memory))->size;
    hlsport_unlock();
    if (size) return hlsport_answer(&size, sizeof size, room, value, size_out);
    return clGetMemObjectInfo(memory, query, room, value, size_out);
}

HLSPORT_FUNCTION cl_int hlsportRetainMemObject(cl_mem memory) {
    hlsport_lock();
    if (*hlsport_find_buffer(memory)) (*hlsport_find_buffer(memory))->references++;
    hlsport_unlock();
    return clRetainMemObject(memory);
}

HLSPORT_FUNCTION cl_int hlsportReleaseMemObject(cl_mem memory) {
    struct hlsport_buffer **link, *buffer;
    hlsport_lock();
    buffer = *(link = hlsport_find_buffer(memory));
    if (buffer && --buffer->references == 0) *link = buffer->next, free(buffer->held), free(buffer);
    hlsport_unlock();
    return clReleaseMemObject(memory);
}
