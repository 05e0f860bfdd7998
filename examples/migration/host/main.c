#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "smooth.h"

#define COUNT (15 * GROUP)
#define CHECK(status) check(status, __LINE__)

static void check(cl_int status, int line)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "line %d: OpenCL error %d\n", line, status);
        exit(1);
    }
}

static cl_device_id find_device(const char *platform_name)
{
    cl_platform_id platforms[8];
    cl_uint count = 0;
    cl_device_id device = NULL;
    CHECK(clGetPlatformIDs(8, platforms, &count));
    for (cl_uint i = 0; i < count && i < 8 && !device; i++) {
        char name[128];
        CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
        if (strstr(name, platform_name))
            CHECK(clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    }
    CHECK(device ? CL_SUCCESS : CL_DEVICE_NOT_FOUND);
    return device;
}

static cl_program load(cl_context context, cl_device_id device, const char *path)
{
    FILE *file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0 ? CL_SUCCESS : CL_INVALID_BINARY);
    size_t size = ftell(file);
    unsigned char *bytes = malloc(size);
    rewind(file);
    size = fread(bytes, 1, size, file);
    fclose(file);

    cl_int status;
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&bytes, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    free(bytes);
    return program;
}

int main(void)
{
    int input[COUNT], output[COUNT], count = COUNT, wrong = 0;
    for (int i = 0; i < COUNT; i++)
        input[i] = BIAS + i * 37 % 91;

    cl_device_id device = find_device("Intel(R) FPGA SDK for OpenCL(TM)");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = load(context, device, "smooth.aocx");
    cl_command_queue front = clCreateCommandQueue(context, device, 0, NULL);
    cl_command_queue back = clCreateCommandQueue(context, device, 0, NULL);

    cl_mem signal = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_CHANNEL_2_INTELFPGA, sizeof input, NULL, NULL);
    cl_mem smoothed = clCreateBuffer(context, CL_MEM_WRITE_ONLY | CL_CHANNEL_1_INTELFPGA, sizeof output, NULL, NULL);
    CHECK(clEnqueueWriteBuffer(front, signal, CL_TRUE, 0, sizeof input, input, 0, NULL, NULL));

    cl_kernel unbias = clCreateKernel(program, "unbias", NULL);
    cl_kernel reader = clCreateKernel(program, "read", NULL);
    cl_kernel writer = clCreateKernel(program, "write", NULL);
    CHECK(clSetKernelArg(unbias, 0, sizeof signal, &signal));
    CHECK(clSetKernelArg(reader, 0, sizeof signal, &signal));
    CHECK(clSetKernelArg(reader, 1, sizeof count, &count));
    CHECK(clSetKernelArg(writer, 0, sizeof smoothed, &smoothed));
    CHECK(clSetKernelArg(writer, 1, sizeof count, &count));

    const size_t items = COUNT;
    CHECK(clEnqueueNDRangeKernel(front, unbias, 1, NULL, &items, NULL, 0, NULL, NULL));
    CHECK(clEnqueueTask(front, reader, 0, NULL, NULL));
    CHECK(clFlush(front));
    CHECK(clEnqueueTask(back, writer, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(back, smoothed, CL_TRUE, 0, sizeof output, output, 0, NULL, NULL));

    for (int i = 0; i < COUNT; i++)
        wrong += output[i] != (input[i] - BIAS + (i ? input[i - 1] - BIAS : 0)) / 2;
    printf("%d of %d samples are wrong\n", wrong, COUNT);
    return wrong != 0;
}
