/* For LD_PRELOAD: OpenCL devices that go wrong for as long as a file exists in the folder DEVICE_FAULTS.
 *
 *     closed        no context can be made
 *     full          no buffer can be made
 *     uncompiled    no program can be built
 *     blind-KERNEL  that kernel is given a BVH with no root, so the rays that start there hit nothing
 *     idle-KERNEL   that kernel does nothing
 *     stalled       waiting for a command fails
 *     lost          asking about a command fails
 *     hung          the call that asks about a command does not return
 *     gpu           every device claims to be a GPU
 *     first         the faults from `closed` to `stalled` are those of a platform's first device alone */
#include <CL/cl.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/opencl/bvh.h"

#define REAL(function) ((__typeof__(&(function)))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

static bool has_fault(const char *name)
{
    char path[PATH_MAX];
    const char *folder = getenv("DEVICE_FAULTS");
    return folder && snprintf(path, sizeof path, "%s/%s", folder, name) > 0 && access(path, F_OK) == 0;
}

static bool device_has_fault(cl_device_id device, const char *name)
{
    cl_platform_id platform = NULL;
    cl_device_id first = NULL;
    clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    REAL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &first, NULL);
    return has_fault(name) && (device == first || !has_fault("first"));
}

static bool context_has_fault(cl_context context, const char *name)
{
    cl_device_id device = NULL;
    REAL(clGetContextInfo)(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), &device, NULL);
    return device_has_fault(device, name);
}

static bool kernel_has_fault(cl_kernel kernel, const char *kind)
{
    char function[64] = "", name[128];
    cl_context context = NULL;
    REAL(clGetKernelInfo)(kernel, CL_KERNEL_FUNCTION_NAME, sizeof function, function, NULL);
    REAL(clGetKernelInfo)(kernel, CL_KERNEL_CONTEXT, sizeof(cl_context), &context, NULL);
    snprintf(name, sizeof name, "%s-%s", kind, function);
    return context_has_fault(context, name);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret)
{
    cl_int code = REAL(clGetDeviceInfo)(device, name, size, value, size_ret);
    if (name == CL_DEVICE_TYPE && value && has_fault("gpu"))
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return code;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *user_data, cl_int *errcode)
{
    if (!device_has_fault(devices[0], "closed"))
        return REAL(clCreateContext)(properties, num_devices, devices, notify, user_data, errcode);
    fputs("mock: no context\n", stderr);
    *errcode = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr, cl_int *errcode)
{
    if (!context_has_fault(context, "full"))
        return REAL(clCreateBuffer)(context, flags, size, host_ptr, errcode);
    *errcode = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list, const char *options,
                      void (*notify)(cl_program, void *), void *user_data)
{
    if (device_has_fault(device_list[0], "uncompiled"))
        return CL_BUILD_PROGRAM_FAILURE;
    return REAL(clBuildProgram)(program, num_devices, device_list, options, notify, user_data);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    enum { BVH_SUMMARY_INDEX = 8 }; /* among the parameters in kernels/opencl/wavefront.h */
    struct bvh_summary summary;
    if (index == BVH_SUMMARY_INDEX && size == sizeof summary && kernel_has_fault(kernel, "blind")) {
        memcpy(&summary, value, size);
        summary.root = LINK_NOWHERE;
        value = &summary;
    }
    return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset,
                              const size_t *global_work_size, const size_t *local_work_size, cl_uint num_events,
                              const cl_event *wait_list, cl_event *event)
{
    if (kernel_has_fault(kernel, "idle"))
        return CL_SUCCESS;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, work_dim, offset, global_work_size, local_work_size, num_events,
                                        wait_list, event);
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *event_list)
{
    cl_context context = NULL;
    REAL(clGetEventInfo)(event_list[0], CL_EVENT_CONTEXT, sizeof(cl_context), &context, NULL);
    return context_has_fault(context, "stalled") ? CL_OUT_OF_RESOURCES : REAL(clWaitForEvents)(num_events, event_list);
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_ret)
{
    while (has_fault("hung"))
        usleep(10000);
    return has_fault("lost") ? CL_OUT_OF_RESOURCES : REAL(clGetEventInfo)(event, name, size, value, size_ret);
}
