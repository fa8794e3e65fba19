/* For LD_PRELOAD into a bake on an OpenCL device. No BVH is built until the device is open, so the bake knows of the
 * device when its survey begins. Each region that is gathered then takes SLOW_SURVEY_MICROSECONDS. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_bool has_queue;

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *errcode_ret)
{
    __typeof__(clCreateCommandQueue) *real = (__typeof__(real))dlsym(RTLD_NEXT, "clCreateCommandQueue");
    cl_command_queue queue = real(context, device, properties, errcode_ret);
    has_queue = true;
    return queue;
}

void *rtcNewDevice(const char *configuration)
{
    for (int waits = 0; !has_queue && waits < 3000; waits++)
        usleep(10000);
    usleep(200000);
    return ((__typeof__(rtcNewDevice) *)dlsym(RTLD_NEXT, "rtcNewDevice"))(configuration);
}

bool rtcPointQuery(void *scene, void *query, void *context, void *callback, void *user)
{
    const char *delay = getenv("SLOW_SURVEY_MICROSECONDS");
    usleep(delay ? strtoul(delay, NULL, 10) : 0);
    return ((__typeof__(rtcPointQuery) *)dlsym(RTLD_NEXT, "rtcPointQuery"))(scene, query, context, callback, user);
}
