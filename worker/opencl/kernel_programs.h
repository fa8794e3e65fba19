/* The programs that hold a device's kernels. NVIDIA's compiler takes about 8 seconds for all of them, and runs on one
 * thread at a time in a process. So a GPU's kernels are divided among several programs, which child processes compile
 * into the cache side by side. */
#pragma once

#include "worker/opencl/device.h"

enum kernel_id {
    KERNEL_ENTRY_POINTS,
    KERNEL_START,
    KERNEL_TRACE,
    KERNEL_SHADOWS,
    KERNEL_ATTENUATE,
    KERNEL_SHADE,
    KERNEL_TAIL,
    KERNEL_GATHER,
    KERNEL_CULL,
    KERNEL_TEST_SAMPLER,
    KERNEL_COUNT
};

enum { MOST_PROGRAMS = 4 };

/* A zeroed one is empty. */
struct kernel_programs {
    cl_program each[MOST_PROGRAMS];
    int count;   /* 1 or MOST_PROGRAMS */
    char *flags; /* owned; those that they were compiled with */
};

/* Does nothing if the programs already have these flags. */
bool programs_build(struct kernel_programs *programs, const struct device *device, cl_context context,
                    const char *flags, struct error *error);
cl_kernel programs_create_kernel(const struct kernel_programs *programs, enum kernel_id kernel, cl_int *code);
void programs_free(struct kernel_programs *programs);
