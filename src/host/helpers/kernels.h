/* Kernels and their arguments. */

struct hlsport_argument {
    int is_set;
    size_t bytes; /* of local memory */
    int bank;     /* that the port is wired to */
    cl_mem memory;
    struct hlsport_range range;
    int is_copied; /* whether the buffer is in another bank, so that `copy` stands in for it */
    cl_mem copy;
    struct hlsport_range last_range; /* these two as at the last launch */
    int was_copied;
};

struct hlsport_kernel {
    struct hlsport_kernel *next;
    cl_kernel kernel;
    cl_program program;
    cl_context context;
    unsigned references, count;
    const struct hlsport_row *row; /* the `count` rows after it are its arguments */
    struct hlsport_argument *arguments;
    cl_device_id started_on; /* where its former autorun kernels are known to run */
    cl_event last;           /* the end of its last launch */
    int has_copied;
};

HLSPORT_FUNCTION struct hlsport_kernel **hlsport_find_kernel(cl_kernel kernel) {
    struct hlsport_kernel **link = &hlsport_shared.kernels;
    while (*link && (*link)->kernel != kernel) link = &(*link)->next;
    return link;
}

HLSPORT_FUNCTION unsigned hlsport_count(const struct hlsport_row *kernel) {
    unsigned count = 0;
    while (kernel[count + 1].kind >= HLSPORT_VALUE) count++;
    return count;
}

/* Whether nothing in a compiled program tells these two kernels of the table apart. */
HLSPORT_FUNCTION int hlsport_alike(const struct hlsport_row *a, const struct hlsport_row *b) {
    unsigned at = hlsport_count(a);
    if (b->kind != HLSPORT_KERNEL || strcmp(a->name, b->name) || hlsport_count(b) != at) return 0;
    while (at > 0 && !strcmp(a[at].name, b[at].name) && a[at].kind == b[at].kind && a[at].index == b[at].index) at--;
    return at == 0;
}

HLSPORT_FUNCTION int hlsport_has_kernel(cl_program program, const char *name) {
    size_t size = 0, length = strlen(name);
    char *names, *at;
    int is_found = 0;
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
    names = (char *)hlsport_allocate(size + 1, 1);
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size, names, NULL);
    for (at = names; !is_found && (at = strstr(at, name)); at++)
        is_found = (at == names || at[-1] == ';') && (at[length] == ';' || !at[length]);
    free(names);
    return is_found;
}

/* How well the names of a kernel's arguments fit a row. Vitis adds an ending to some, as in `out_r`. */
HLSPORT_FUNCTION unsigned hlsport_likeness(cl_kernel kernel, const struct hlsport_row *row) {
    unsigned at, likeness = 1;
    for (at = 0; at < hlsport_count(row); at++) {
        char name[256] = "";
        const char *own = row[at + 1].name;
        clGetKernelArgInfo(kernel, at, CL_KERNEL_ARG_NAME, sizeof name, name, NULL);
        likeness += !strcmp(name, own) + !strncmp(name, own, strlen(own));
    }
    return likeness;
}

/* Finds the row of a kernel, which may have several versions of one name. Null if it is no port of the table's. */
HLSPORT_FUNCTION cl_int hlsport_identify(cl_kernel kernel, const char *name, const struct hlsport_row **found) {
    const struct hlsport_row *row;
    unsigned best = 0, is_tied = 0, is_original = 0;
    cl_uint count = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    *found = NULL;
    for (row = hlsport_table; row->kind != HLSPORT_END; row++) {
        unsigned likeness;
        if (row->kind != HLSPORT_KERNEL || strcmp(row->name, name)) continue;
        is_original |= row->index == count;
        if (hlsport_count(row) != count) continue;
        likeness = hlsport_likeness(kernel, row);
        if (likeness > best) *found = row, best = likeness, is_tied = 0;
        else if (likeness == best && !hlsport_alike(*found, row)) is_tied = 1;
    }
    if (is_tied) return HLSPORT_FAIL(CL_INVALID_KERNEL_DEFINITION, "`%s` fits several kernels in %s", name, __FILE__);
    if (*found || is_original) return CL_SUCCESS;
    return HLSPORT_FAIL(CL_INVALID_KERNEL_DEFINITION, "`%s` has other arguments than in %s: port the host again", name, __FILE__);
}

/* XRT puts a new buffer into the bank of the argument that takes it, which shows how that is wired. */
HLSPORT_FUNCTION int hlsport_bank_of_argument(const struct hlsport_kernel *own, cl_uint at) {
    cl_mem probe = clCreateBuffer(own->context, CL_MEM_READ_WRITE, HLSPORT_WORD_BYTES, NULL, NULL);
    const int bank = probe && clSetKernelArg(own->kernel, at, sizeof probe, &probe) == CL_SUCCESS ? hlsport_bank_of(probe) : -1;
    if (probe) clReleaseMemObject(probe);
    return bank;
}

HLSPORT_FUNCTION cl_kernel hlsportCreateKernel(cl_program program, const char *name, cl_int *status_out) {
    const struct hlsport_row *row = hlsport_table;
    struct hlsport_kernel *own;
    cl_kernel kernel;
    cl_int status;
    unsigned at;
    while (row->kind != HLSPORT_END &&
           !(name && row->kind == HLSPORT_KERNEL && !strcmp(row->original, name) && hlsport_has_kernel(program, row->name)))
        row++;
    if (row->kind == HLSPORT_END) return clCreateKernel(program, name, status_out);
    kernel = clCreateKernel(program, row->name, &status);
    if (kernel) status = hlsport_identify(kernel, row->name, &row);
    if (kernel && status != CL_SUCCESS) clReleaseKernel(kernel), kernel = NULL;
    if (status_out) *status_out = status;
    if (!kernel || !row) return kernel;
    own = (struct hlsport_kernel *)hlsport_allocate(1, sizeof *own);
    own->kernel = kernel, own->program = program, own->references = 1, own->row = row, own->count = hlsport_count(row);
    own->arguments = (struct hlsport_argument *)hlsport_allocate(own->count, sizeof *own->arguments);
    clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof own->context, &own->context, NULL);
    for (at = 0; at < own->count; at++)
        if (row[at + 1].kind == HLSPORT_BUFFER) own->arguments[at].bank = hlsport_bank_of_argument(own, at);
    hlsport_lock();
    own->next = hlsport_shared.kernels, hlsport_shared.kernels = own;
    hlsport_unlock();
    return kernel;
}

HLSPORT_FUNCTION cl_int hlsport_set_buffer(struct hlsport_kernel *own, cl_uint at, size_t size, const void *value) {
    struct hlsport_argument *argument = &own->arguments[at];
    cl_int status;
    int bank;
    if (size != sizeof(cl_mem)) return CL_INVALID_ARG_SIZE;
    argument->memory = value ? *(const cl_mem *)value : NULL;
    argument->range = hlsport_range_of(argument->memory);
    bank = argument->memory ? hlsport_bank_of(argument->range.root) : -1;
    argument->is_copied = bank >= 0 && argument->bank >= 0 && bank != argument->bank;
    status = argument->is_copied ? CL_SUCCESS : clSetKernelArg(own->kernel, at, size, value);
    return status == CL_SUCCESS ? hlsport_place(argument->range.root) : status;
}

HLSPORT_FUNCTION cl_int hlsport_set_number(const struct hlsport_kernel *own, cl_uint at, size_t number) {
    const cl_uint narrow = (cl_uint)number;
    if (narrow == number) return clSetKernelArg(own->kernel, at, sizeof narrow, &narrow);
    return HLSPORT_FAIL(CL_INVALID_VALUE, "`%s` of `%s` has only 32 bits", own->row[at + 1].name, own->row->name);
}

/* One argument of the original may be several of the port, or none. */
HLSPORT_FUNCTION cl_int hlsportSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    struct hlsport_kernel *own;
    cl_int status;
    cl_uint at;
    hlsport_lock();
    own = *hlsport_find_kernel(kernel);
    status = !own ? clSetKernelArg(kernel, index, size, value) : index < own->row->index ? CL_SUCCESS : CL_INVALID_ARG_INDEX;
    for (at = 0; own && at < own->count && status == CL_SUCCESS; at++) {
        const struct hlsport_row *row = &own->row[at + 1];
        if (row->index != index || row->kind > HLSPORT_LOCAL_BYTES) continue;
        if (row->kind == HLSPORT_VALUE) status = clSetKernelArg(kernel, at, size, value);
        if (row->kind == HLSPORT_BUFFER) status = hlsport_set_buffer(own, at, size, value);
        if (row->kind == HLSPORT_LOCAL_BYTES) status = hlsport_set_number(own, at, own->arguments[at].bytes = size);
        own->arguments[at].is_set = status == CL_SUCCESS;
    }
    hlsport_unlock();
    return status;
}

/* A task answers for the NDRange kernel that it was. */
HLSPORT_FUNCTION cl_int hlsportGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info query,
                                                      size_t room, void *value, size_t *size_out) {
    const struct hlsport_row *row;
    size_t items;
    hlsport_lock();
    row = *hlsport_find_kernel(kernel) ? (*hlsport_find_kernel(kernel))->row : NULL;
    hlsport_unlock();
    if (!row || !(row->flags & HLSPORT_TASK) || (query != CL_KERNEL_COMPILE_WORK_GROUP_SIZE && query != CL_KERNEL_WORK_GROUP_SIZE))
        return clGetKernelWorkGroupInfo(kernel, device, query, room, value, size_out);
    if (query == CL_KERNEL_COMPILE_WORK_GROUP_SIZE) return hlsport_answer(row->group, sizeof row->group, room, value, size_out);
    items = row->group[0] ? row->group[0] * row->group[1] * row->group[2] : row->limit ? row->limit : 256;
    return hlsport_answer(&items, sizeof items, room, value, size_out);
}

HLSPORT_FUNCTION cl_int hlsportRetainKernel(cl_kernel kernel) {
    hlsport_lock();
    if (*hlsport_find_kernel(kernel)) (*hlsport_find_kernel(kernel))->references++;
    hlsport_unlock();
    return clRetainKernel(kernel);
}

HLSPORT_FUNCTION cl_int hlsportReleaseKernel(cl_kernel kernel) {
    struct hlsport_kernel **link, *own;
    unsigned at;
    hlsport_lock();
    own = *(link = hlsport_find_kernel(kernel));
    if (own && --own->references == 0) *link = own->next;
    else own = NULL;
    hlsport_unlock();
    if (own) {
        for (at = 0; at < own->count; at++)
            if (own->arguments[at].copy) clReleaseMemObject(own->arguments[at].copy);
        if (own->last) clReleaseEvent(own->last);
        free(own->arguments), free(own);
    }
    return clReleaseKernel(kernel);
}
