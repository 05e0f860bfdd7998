/* Launches. */

struct hlsport_ndrange {
    cl_uint dimensions;
    int has_local;
    size_t offset[3], global[3], local[3];
};

/* The commands of one launch, each of which waits for the one before it. */
struct hlsport_chain {
    cl_command_queue queue;
    cl_uint waits;
    cl_event *awaited; /* each is retained */
};

struct hlsport_started {
    struct hlsport_started *next;
    cl_program program;
    cl_device_id device;
    const char *name;
};

HLSPORT_FUNCTION void hlsport_await(struct hlsport_chain *chain, cl_event event) {
    cl_event *longer = (cl_event *)hlsport_allocate(chain->waits + 1, sizeof event);
    if (chain->waits) memcpy(longer, chain->awaited, chain->waits * sizeof event);
    free(chain->awaited);
    clRetainEvent(event);
    (chain->awaited = longer)[chain->waits++] = event;
}

/* Lets what follows wait for `event` alone, or for nothing. The chain takes over the event. */
HLSPORT_FUNCTION void hlsport_advance(struct hlsport_chain *chain, cl_event event) {
    while (chain->waits) clReleaseEvent(chain->awaited[--chain->waits]);
    free(chain->awaited), chain->awaited = NULL;
    if (event) hlsport_await(chain, event), clReleaseEvent(event);
}

/* Starts a former autorun kernel, once, on a queue for which nothing waits. */
HLSPORT_FUNCTION cl_int hlsport_start(const struct hlsport_kernel *own, cl_device_id device, const struct hlsport_row *row) {
    struct hlsport_started *started = hlsport_shared.started;
    cl_command_queue queue = NULL;
    cl_kernel kernel;
    cl_int status;
    while (started && (started->program != own->program || started->device != device || strcmp(started->name, row->name)))
        started = started->next;
    if (started || !hlsport_has_kernel(own->program, row->name)) return CL_SUCCESS;
    kernel = clCreateKernel(own->program, row->name, &status);
    if (kernel) queue = clCreateCommandQueue(own->context, device, 0, &status);
    if (queue) status = clEnqueueNDRangeKernel(queue, kernel, 3, NULL, row->group, row->group, 0, NULL, NULL);
    if (status == CL_SUCCESS) status = clFlush(queue);
    if (status != CL_SUCCESS) return HLSPORT_FAIL(status, "starting `%s` failed with error %d", row->name, status);
    started = (struct hlsport_started *)hlsport_allocate(1, sizeof *started);
    started->program = own->program, started->device = device, started->name = row->name;
    started->next = hlsport_shared.started, hlsport_shared.started = started;
    return CL_SUCCESS;
}

HLSPORT_FUNCTION cl_int hlsport_start_all(struct hlsport_kernel *own, cl_command_queue queue) {
    const struct hlsport_row *row, *program = hlsport_table, *start;
    cl_device_id device = NULL;
    cl_int status = clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    for (row = hlsport_table; row->kind != HLSPORT_END && own->started_on != device; row++) {
        if (row->kind == HLSPORT_PROGRAM) program = row;
        if (!hlsport_alike(own->row, row)) continue;
        for (start = program + 1; start->kind == HLSPORT_START && status == CL_SUCCESS; start++)
            status = hlsport_start(own, device, start);
    }
    if (status == CL_SUCCESS) own->started_on = device;
    return status;
}

/* Why the task of `row` cannot run a range, or null. Chooses the local size if the host has not. */
HLSPORT_FUNCTION const char *hlsport_misfit(const struct hlsport_kernel *own, const struct hlsport_row *row, struct hlsport_ndrange *range) {
    size_t items = 1;
    unsigned at, axis, axes = 0;
    for (at = 0; at < own->count; at++) {
        axes += row[at + 1].kind == HLSPORT_GLOBAL_SIZE;
        if (row[at + 1].kind == HLSPORT_LOCAL_BYTES && row[at + 1].limit && own->arguments[at].bytes > row[at + 1].limit)
            return "a local argument is larger than its memory: port it with a larger -DLOCAL_ARGUMENT_BYTES or local_mem_size";
    }
    for (axis = 0; axis < 3; axis++) {
        size_t *local = &range->local[axis];
        if (!range->has_local) *local = row->group[axis] ? row->group[axis] : axis ? 1 : row->limit ? row->limit : 256;
        while (!range->has_local && !row->group[axis] && range->global[axis] % *local) --*local;
        if (!*local || !range->global[axis] || range->global[axis] % *local) return "the local size does not divide the global size";
        if (row->group[axis] && *local != row->group[axis]) return "the local size is not the one that it was ported for";
        if (axis >= axes && range->global[axis] > 1) return "it has several work-items along an axis that it never asks about";
        if (range->offset[axis] + range->global[axis] > CL_UINT_MAX) return "its IDs have only 32 bits";
        items *= *local;
    }
    return row->limit && items > row->limit ? "the work-group is too large: port it with a larger -DMAX_WORK_GROUP_SIZE" : NULL;
}

/* Passes a range to a task in its added arguments, and leaves a range of one work-item. */
HLSPORT_FUNCTION cl_int hlsport_pass_range(const struct hlsport_kernel *own, struct hlsport_ndrange *range) {
    const struct hlsport_ndrange task = {1, 1, {0, 0, 0}, {1, 1, 1}, {1, 1, 1}};
    const struct hlsport_row *row;
    const char *misfit = hlsport_misfit(own, own->row, range);
    cl_int status = CL_SUCCESS;
    cl_uint at;
    for (row = hlsport_table; misfit && row->kind != HLSPORT_END; row++)
        if (hlsport_alike(own->row, row) && !hlsport_misfit(own, row, range)) misfit = NULL;
    if (misfit) return HLSPORT_FAIL(CL_INVALID_WORK_GROUP_SIZE, "`%s` was not launched, since %s", own->row->original, misfit);
    for (at = 0, row = own->row + 1; at < own->count && status == CL_SUCCESS; at++, row++) {
        if (row->kind == HLSPORT_GLOBAL_SIZE) status = hlsport_set_number(own, at, range->global[row->index]);
        if (row->kind == HLSPORT_LOCAL_SIZE) status = hlsport_set_number(own, at, range->local[row->index]);
        if (row->kind == HLSPORT_OFFSET) status = hlsport_set_number(own, at, range->offset[row->index]);
        if (row->kind == HLSPORT_DIMENSIONS) status = hlsport_set_number(own, at, range->dimensions);
    }
    *range = task;
    return status;
}

/* The flags of an argument in all the rows that may be this kernel's. */
HLSPORT_FUNCTION unsigned hlsport_flags(const struct hlsport_kernel *own, unsigned at) {
    const struct hlsport_row *row;
    unsigned flags = 0;
    for (row = hlsport_table; row->kind != HLSPORT_END; row++)
        if (hlsport_alike(own->row, row)) flags |= row[at + 1].flags;
    return flags;
}

#define HLSPORT_ONE_BANK "share a buffer, so they must share a bank: set it with `--bank`"

/* Refuses an argument that is not set, and two that cannot have one buffer. */
HLSPORT_FUNCTION cl_int hlsport_check_arguments(const struct hlsport_kernel *own) {
    const struct hlsport_row *rows = own->row + 1;
    unsigned a, b;
    for (a = 0; a < own->count; a++) {
        const struct hlsport_argument *first = &own->arguments[a];
        if (rows[a].kind == HLSPORT_BUFFER && !first->is_set) return CL_INVALID_KERNEL_ARGS;
        for (b = a + 1; b < own->count; b++) {
            const struct hlsport_argument *second = &own->arguments[b];
            if (!hlsport_overlap(first->range, second->range)) continue;
            if (!((hlsport_flags(own, a) | hlsport_flags(own, b)) & HLSPORT_WRITTEN)) continue;
            if (hlsport_flags(own, a) & hlsport_flags(own, b) & HLSPORT_APART && rows[a].index != rows[b].index)
                return HLSPORT_FAIL(CL_INVALID_KERNEL_ARGS, "`%s` gets one buffer for `%s` and `%s`, and Vitis does not keep the order of their accesses",
                                    own->row->original, rows[a].name, rows[b].name);
            if ((first->is_copied || second->is_copied) && (first->memory != second->memory || first->bank != second->bank))
                return HLSPORT_FAIL(CL_INVALID_KERNEL_ARGS, "`%s` and `%s` of `%s` " HLSPORT_ONE_BANK, rows[a].name, rows[b].name, own->row->name);
        }
    }
    return CL_SUCCESS;
}

/* A copy hides what other running kernels write, and overwrites it. So they take turns, unless channels join them. */
HLSPORT_FUNCTION cl_int hlsport_await_others(const struct hlsport_kernel *own, unsigned at, struct hlsport_chain *chain) {
    const struct hlsport_argument *argument = &own->arguments[at];
    const struct hlsport_kernel *other;
    unsigned its;
    for (other = hlsport_shared.kernels; other; other = other->next) {
        for (its = 0; other->last && its < other->count; its++) {
            cl_int progress = CL_COMPLETE;
            const struct hlsport_argument *used = &other->arguments[its];
            if (!(argument->is_copied || used->was_copied) || !hlsport_overlap(argument->range, used->last_range)) continue;
            if (!((hlsport_flags(own, at) | hlsport_flags(other, its)) & HLSPORT_WRITTEN)) continue;
            clGetEventInfo(other->last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
            if (progress <= CL_COMPLETE) continue;
            if (other != own && own->row->flags & other->row->flags & HLSPORT_LINKED)
                return HLSPORT_FAIL(CL_INVALID_KERNEL_ARGS, "`%s` of `%s` and `%s` of `%s` " HLSPORT_ONE_BANK,
                                    own->row[at + 1].name, own->row->name, other->row[its + 1].name, other->row->name);
            hlsport_await(chain, other->last);
        }
    }
    return CL_SUCCESS;
}

/* The first argument with the same buffer and bank, whose copy this one shares. */
HLSPORT_FUNCTION struct hlsport_argument *hlsport_copy_owner(const struct hlsport_kernel *own, unsigned at) {
    struct hlsport_argument *owner = own->arguments;
    while (owner->memory != own->arguments[at].memory || owner->bank != own->arguments[at].bank) owner++;
    return owner;
}

HLSPORT_FUNCTION cl_int hlsport_copy(struct hlsport_chain *chain, cl_mem from, cl_mem to, size_t size) {
    cl_event event;
    const cl_int status = clEnqueueCopyBuffer(chain->queue, from, to, 0, 0, size, chain->waits, chain->awaited, &event);
    if (status == CL_SUCCESS) hlsport_advance(chain, event);
    return status;
}

/* Gives an argument a copy of its buffer in its own bank. */
HLSPORT_FUNCTION cl_int hlsport_copy_in(struct hlsport_kernel *own, cl_uint at, struct hlsport_chain *chain) {
    struct hlsport_argument *owner = hlsport_copy_owner(own, at);
    cl_int status = CL_SUCCESS;
    if (owner != &own->arguments[at]) return clSetKernelArg(own->kernel, at, sizeof owner->copy, &owner->copy);
    if (!own->has_copied++)
        (void)HLSPORT_FAIL(0, "`%s` of `%s` is in another bank than its buffer, which is copied at each launch; `--bank` avoids that",
                           own->row[at + 1].name, own->row->name);
    if (own->last) hlsport_await(chain, own->last);
    if (hlsport_range_of(owner->copy).size < owner->range.size) {
        if (owner->copy) clReleaseMemObject(owner->copy);
        owner->copy = clCreateBuffer(own->context, CL_MEM_READ_WRITE, hlsport_padded(owner->range.size), NULL, &status);
    }
    if (status == CL_SUCCESS) status = clSetKernelArg(own->kernel, at, sizeof owner->copy, &owner->copy);
    return status == CL_SUCCESS ? hlsport_copy(chain, owner->memory, owner->copy, owner->range.size) : status;
}

HLSPORT_FUNCTION cl_int hlsport_launch(struct hlsport_kernel *own, struct hlsport_ndrange *range, struct hlsport_chain *chain) {
    cl_int status = hlsport_check_arguments(own);
    cl_event event;
    cl_uint at;
    if (status == CL_SUCCESS && own->row->flags & HLSPORT_TASK) status = hlsport_pass_range(own, range);
    if (status == CL_SUCCESS) status = hlsport_start_all(own, chain->queue);
    for (at = 0; at < own->count && status == CL_SUCCESS; at++) status = hlsport_await_others(own, at, chain);
    for (at = 0; at < own->count && status == CL_SUCCESS; at++)
        if (own->arguments[at].is_copied) status = hlsport_copy_in(own, at, chain);
    if (status == CL_SUCCESS)
        status = clEnqueueNDRangeKernel(chain->queue, own->kernel, range->dimensions,
                                        range->offset[0] || range->offset[1] || range->offset[2] ? range->offset : NULL, range->global,
                                        range->has_local ? range->local : NULL, chain->waits, chain->awaited, &event);
    if (status != CL_SUCCESS) return status;
    hlsport_advance(chain, event);
    for (at = 0; at < own->count && status == CL_SUCCESS; at++) {
        struct hlsport_argument *argument = &own->arguments[at];
        argument->last_range = argument->range, argument->was_copied = argument->is_copied;
        if (argument->is_copied && hlsport_flags(own, at) & HLSPORT_WRITTEN)
            status = hlsport_copy(chain, hlsport_copy_owner(own, at)->copy, argument->memory, argument->range.size);
    }
    if (own->last) clReleaseEvent(own->last);
    clRetainEvent(own->last = chain->awaited[0]);
    return status;
}

HLSPORT_FUNCTION cl_int hlsportEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                                    const size_t *global, const size_t *local, cl_uint waits, const cl_event *awaited,
                                                    cl_event *event) {
    struct hlsport_ndrange range = {0, 0, {0, 0, 0}, {1, 1, 1}, {1, 1, 1}};
    struct hlsport_chain chain = {0, 0, 0};
    struct hlsport_kernel *own;
    size_t required[3] = {0, 0, 0};
    cl_device_id device = NULL;
    cl_int status;
    cl_uint at;
    if (dimensions < 1 || dimensions > 3) return CL_INVALID_WORK_DIMENSION;
    if (!global) return CL_INVALID_GLOBAL_WORK_SIZE;
    if (waits && !awaited) return CL_INVALID_EVENT_WAIT_LIST;
    hlsport_lock();
    hlsport_shared.is_busy = 1;
    own = *hlsport_find_kernel(kernel);
    /* Intel takes a null local size for the required one, and XRT refuses it. */
    if (!local && !(own && own->row->flags & HLSPORT_TASK)) {
        clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
        clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, NULL);
        if (required[0]) local = required;
    }
    range.dimensions = dimensions, range.has_local = local != NULL, chain.queue = queue;
    for (at = 0; at < dimensions; at++)
        range.offset[at] = offset ? offset[at] : 0, range.global[at] = global[at], range.local[at] = local ? local[at] : 1;
    for (at = 0; at < waits; at++) hlsport_await(&chain, awaited[at]);
    status = own ? hlsport_launch(own, &range, &chain)
                 : clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, waits, awaited, event);
    if (own && status == CL_SUCCESS && event) clRetainEvent(*event = own->last);
    hlsport_advance(&chain, NULL);
    hlsport_unlock();
    return status;
}

HLSPORT_FUNCTION cl_int hlsportEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint waits, const cl_event *awaited, cl_event *event) {
    const size_t one = 1;
    return hlsportEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, waits, awaited, event);
}
