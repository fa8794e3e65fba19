/* Finds OpenCL devices, and divides them among the ranks of a host. */
#pragma once

#include <CL/cl.h>

#include "worker/worker.h"

struct device {
    cl_platform_id platform;
    cl_device_id id;
    char name[256], driver[256];
    bool gpu;
    bool has_ptx; /* whether its compiler takes NVIDIA's inline PTX */
    uint32_t compute_units;
    uint64_t memory, largest_buffer; /* bytes */
    uint32_t pci_address;            /* domain, bus, device and function; NONE if the driver does not tell */
    const char *defect;              /* why it cannot be used, or NULL */
    unsigned sharers;                /* ranks that use it */
    uint64_t allowance;              /* bytes that this rank's buffers may take in all */
    const char *compiler_program;    /* from struct worker_options */
};

/* Returns this rank's devices, which the caller frees, or NULL if it has none. */
struct device *devices_choose(const struct worker_options *options, size_t *count, struct error *error);

/* Finds a device that another process has described. */
bool device_find(const char *name, uint32_t pci_address, struct device *device, struct error *error);

/* The caller releases the result. */
cl_context device_open_context(const struct device *device, cl_int *code);

/* True for CL_SUCCESS. Otherwise fails with the device's name, what was being done and the cause. */
bool device_check(const struct device *device, cl_int code, const char *doing, struct error *error);
