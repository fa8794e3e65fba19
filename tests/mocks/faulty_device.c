/* For LD_PRELOAD: OpenCL devices that go wrong for as long as a file exists in the folder DEVICE_FAULTS.
 *
 *     closed   no context can be made
 *     lost     commands fail
 *     hung     the call that asks about a command does not return
 *     gpu      every device claims to be a GPU */
#include <CL/cl.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #function))

static bool has_fault(const char *name)
{
    char path[PATH_MAX];
    const char *folder = getenv("DEVICE_FAULTS");
    return folder && snprintf(path, sizeof path, "%s/%s", folder, name) > 0 && access(path, F_OK) == 0;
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
    if (!has_fault("closed"))
        return REAL(clCreateContext)(properties, num_devices, devices, notify, user_data, errcode);
    fputs("mock: no context\n", stderr);
    *errcode = CL_DEVICE_NOT_AVAILABLE;
    return NULL;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_ret)
{
    while (has_fault("hung"))
        usleep(10000);
    return has_fault("lost") ? CL_OUT_OF_RESOURCES : REAL(clGetEventInfo)(event, name, size, value, size_ret);
}
