/* For LD_PRELOAD into a bake on an OpenCL device. It runs one kernel at a time, and prints each kernel's seconds when
 * the program ends. Kernels of different queues otherwise overlap, so the sum is somewhat more than a bake takes. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"

enum { MOST_KERNELS = 32, LONGEST_NAME = 64 };

static struct kernel_time {
    char name[LONGEST_NAME];
    double seconds;
    unsigned launches;
} times[MOST_KERNELS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct kernel_time *time_of(cl_kernel kernel)
{
    char name[LONGEST_NAME] = "";
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    struct kernel_time *time = times;
    while (time < times + MOST_KERNELS - 1 && *time->name && strcmp(time->name, name) != 0)
        time++;
    memcpy(time->name, name, sizeof name);
    return time;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim, const size_t *offset,
                              const size_t *global_work_size, const size_t *local_work_size, cl_uint num_events,
                              const cl_event *wait_list, cl_event *event)
{
    __typeof__(clEnqueueNDRangeKernel) *real = (__typeof__(real))dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    pthread_mutex_lock(&lock);
    clFinish(queue);
    double start = clock_seconds();
    cl_int code =
        real(queue, kernel, work_dim, offset, global_work_size, local_work_size, num_events, wait_list, event);
    clFinish(queue);
    struct kernel_time *time = time_of(kernel);
    time->seconds += clock_seconds() - start;
    time->launches++;
    pthread_mutex_unlock(&lock);
    return code;
}

__attribute__((destructor)) static void print_times(void)
{
    for (const struct kernel_time *time = times; time < times + MOST_KERNELS && *time->name; time++)
        fprintf(stderr, "kernel %s: %.3f s in %u launches\n", time->name, time->seconds, time->launches);
}
