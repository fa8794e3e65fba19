#include "worker/opencl/device.h"

#include <CL/cl_ext.h>
#include <assert.h>
#include <string.h>

#include "common/memory.h"
#include "kernels/opencl/wave.h"
#include "worker/backend.h"

enum { MOST_PLATFORMS = 16, MOST_DEVICES = 64, NVIDIA = 0x10de };

/* NVIDIA's drivers answer these queries, though the headers do not list them. */
enum { PCI_BUS_NV = 0x4008, PCI_SLOT_NV = 0x4009, PCI_DOMAIN_NV = 0x400a };

/* Returns zero if the driver does not answer. Only little-endian devices are used, so a number of any width fits. */
static uint64_t device_number(cl_device_id id, cl_device_info what)
{
    uint64_t value = 0;
    return clGetDeviceInfo(id, what, sizeof value, &value, NULL) == CL_SUCCESS ? value : 0;
}

static uint32_t pci_address(cl_device_id id)
{
    cl_device_pci_bus_info_khr bus;
    if (device_number(id, CL_DEVICE_VENDOR_ID) == NVIDIA)
        return device_number(id, PCI_DOMAIN_NV) << 16 | device_number(id, PCI_BUS_NV) << 8
               | device_number(id, PCI_SLOT_NV);
    if (clGetDeviceInfo(id, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof bus, &bus, NULL) != CL_SUCCESS)
        return NONE;
    return bus.pci_domain << 16 | bus.pci_bus << 8 | bus.pci_device << 3 | bus.pci_function;
}

static const char *find_defect(cl_device_id id)
{
    char language[128] = "";
    clGetDeviceInfo(id, CL_DEVICE_OPENCL_C_VERSION, sizeof language, language, NULL);
    if (!device_number(id, CL_DEVICE_AVAILABLE))
        return "its driver reports it as unavailable";
    if (!device_number(id, CL_DEVICE_COMPILER_AVAILABLE))
        return "its driver has no compiler";
    if (strcmp(language, "OpenCL C 1.2") < 0)
        return "it lacks OpenCL C 1.2";
    if (!device_number(id, CL_DEVICE_ENDIAN_LITTLE))
        return "it is big-endian";
    return device_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE) < GROUP_SIZE ? "its work groups are too small" : NULL;
}

static struct device describe(cl_platform_id platform, cl_device_id id)
{
    struct device device = {.platform = platform,
                            .id = id,
                            .gpu = device_number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU,
                            .has_ptx = device_number(id, CL_DEVICE_VENDOR_ID) == NVIDIA
                                       && device_number(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= 7,
                            .compute_units = device_number(id, CL_DEVICE_MAX_COMPUTE_UNITS),
                            .memory = device_number(id, CL_DEVICE_GLOBAL_MEM_SIZE),
                            .largest_buffer = device_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                            .pci_address = pci_address(id),
                            .defect = find_defect(id),
                            .sharers = 1};
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof device.name, device.name, NULL);
    clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof device.driver, device.driver, NULL);
    return device;
}

static struct device *find_devices(size_t *count)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    struct device *devices = NULL;
    *count = 0;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    for (cl_uint i = 0; i < platform_count && i < MOST_PLATFORMS; i++) {
        cl_device_id ids[MOST_DEVICES];
        cl_uint id_count = 0;
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &id_count);
        for (cl_uint j = 0; j < id_count && j < MOST_DEVICES; j++)
            APPEND(devices, *count, describe(platforms[i], ids[j]));
    }
    return devices;
}

/* Moves the usable GPUs, or else the usable devices that are not GPUs, to the front, and counts them. A card that two
 * drivers offer counts once. */
static size_t keep_usable(struct device *devices, size_t count, bool gpus)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool known = false;
        for (size_t j = 0; j < kept; j++)
            known |= devices[i].pci_address != NONE && devices[j].pci_address == devices[i].pci_address;
        if (!devices[i].defect && devices[i].gpu == gpus && !known)
            devices[kept++] = devices[i];
    }
    return kept;
}

static int by_pci_address(const void *a, const void *b)
{
    uint32_t first = ((const struct device *)a)->pci_address, second = ((const struct device *)b)->pci_address;
    return (first > second) - (first < second);
}

/* By default a quarter is left for a display and an editor. A GPU's driver takes some of our share, for its context and
 * for the stacks of all the threads that can run at once. */
static uint64_t allowance_of(const struct device *device, uint64_t cap)
{
    enum { CONTEXT_BYTES = 128 << 20, BYTES_PER_UNIT = 7 << 19 };
    uint64_t share = (cap && cap < device->memory ? cap
                      : cap                       ? device->memory
                                                  : device->memory / 4 * 3)
                     / device->sharers;
    uint64_t overhead = device->gpu ? CONTEXT_BYTES + (uint64_t)BYTES_PER_UNIT * device->compute_units : 0;
    return share > overhead ? share - overhead : 0;
}

struct device *devices_choose(const struct worker_options *options, size_t *count, struct error *error)
{
    size_t found;
    struct device *devices = find_devices(&found);
    size_t usable = keep_usable(devices, found, true);
    if (!usable && options->device == DEVICE_OPENCL)
        usable = keep_usable(devices, found, false);
    if (!usable) {
        free(devices);
        error_set(error, FAULT_SYSTEM, "no usable %s was found; `lightfarm devices` says why",
                  options->device == DEVICE_OPENCL ? "OpenCL device" : "GPU");
        return NULL;
    }

    /* Ranks take their cores in order, and one processor's buses are numbered together. So in the order of their
     * addresses, each rank gets the GPUs that are nearest to its cores. */
    qsort(devices, usable, sizeof *devices, by_pci_address);
    size_t ranks = options->host_ranks ? options->host_ranks : 1;
    size_t first = options->host_rank * usable / ranks, end = (options->host_rank + 1) * usable / ranks;
    *count = ranks > usable ? 1 : end - first;
    assert(*count > 0 && first + *count <= usable);
    memmove(devices, devices + first, *count * sizeof *devices);
    devices[0].sharers = (unsigned)((ranks + usable - 1) / usable);
    for (size_t i = 0; i < *count; i++) {
        devices[i].compiler_program = options->compiler_program;
        devices[i].allowance = allowance_of(&devices[i], (uint64_t)options->gpu_mebibytes << 20);
    }
    return devices;
}

bool device_find(const char *name, uint32_t pci_address, struct device *device, struct error *error)
{
    size_t count, index = 0;
    struct device *devices = find_devices(&count);
    while (index < count && (strcmp(devices[index].name, name) != 0 || devices[index].pci_address != pci_address))
        index++;
    if (index < count)
        *device = devices[index];
    free(devices);
    return index < count || fail_system(error, "no OpenCL driver offers %s", name);
}

cl_context device_open_context(const struct device *device, cl_int *code)
{
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform, 0};
    return clCreateContext(properties, 1, &device->id, NULL, NULL, code);
}

bool opencl_has_device(const struct worker_options *options)
{
    size_t count = 0;
    free(devices_choose(options, &count, &(struct error){0}));
    return count > 0;
}

bool device_check(const struct device *device, cl_int code, const char *doing, struct error *error)
{
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY || code == CL_INVALID_BUFFER_SIZE)
        return fail_system(error, "%s ran out of memory while %s", device->name, doing);
    if (code == CL_OUT_OF_RESOURCES)
        return fail_system(error, "%s ran out of memory or registers, or was reset, while %s", device->name, doing);
    return code == CL_SUCCESS || fail_system(error, "%s failed while %s (OpenCL error %d)", device->name, doing, code);
}

void opencl_list_devices(FILE *out)
{
    size_t count, gpus = 0;
    struct device *devices = find_devices(&count);
    for (const struct device *device = devices; device < devices + count; device++) {
        fprintf(out, "%-7s %s, %u compute units, %.1f GiB, driver %s", device->gpu ? "gpu" : "opencl", device->name,
                device->compute_units, (double)device->memory / (1 << 30), device->driver);
        if (device->defect)
            fprintf(out, ": not usable, since %s\n", device->defect);
        else
            fputs(device->gpu ? "\n" : ": no GPU, so only --device opencl uses it\n", out);
        gpus += device->gpu;
    }
    if (!gpus)
        fputs("No OpenCL driver offers a GPU. If there is one, install its driver, and see that a file in\n"
              "/etc/OpenCL/vendors names that driver's library (NVIDIA's is libnvidia-opencl.so.1).\n",
              out);
    free(devices);
}
