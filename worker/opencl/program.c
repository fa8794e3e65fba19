#include "worker/opencl/program.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/embed.h"
#include "common/file.h"

EMBED(kernel_source, KERNEL_SOURCE);

enum { LARGEST_PROGRAM = 1 << 28 };

/* Returns NULL if the user has no home folder. The file's name is a hash of all that the program depends on. */
static char *cache_path(const struct device *device, const char *flags)
{
    char *key = text_format("%s\n%s\n%s\n%s", device->name, device->driver, flags, kernel_source);
    unsigned long long hash = XXH3_64bits(key, strlen(key));
    free(key);
    char name[32];
    snprintf(name, sizeof name, "%016llx.kernels", hash);
    return path_in_cache(name);
}

/* A checksum follows the binary in the file, since a driver may crash on a damaged one. */
static cl_program load(const struct device *device, cl_context context, const char *flags, const char *path)
{
    struct bytes file;
    uint64_t checksum = 0;
    if (!file_read(path, LARGEST_PROGRAM, &file, &(struct error){0}))
        return NULL;
    size_t size = file.size > sizeof checksum ? file.size - sizeof checksum : 0;
    memcpy(&checksum, file.data + size, size ? sizeof checksum : 0);
    cl_program program = NULL;
    if (checksum == XXH3_64bits(file.data, size))
        program =
            clCreateProgramWithBinary(context, 1, &device->id, &size, (const unsigned char **)&file.data, NULL, NULL);
    free(file.data);
    if (!program || clBuildProgram(program, 1, &device->id, flags, NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

/* A cache that cannot be written only costs time. */
static void save(cl_program program, const char *path)
{
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *binary = allocate(size + sizeof(uint64_t), 1);
    char *folder = path_beside(path, ".");
    struct error ignored;
    if (size && clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS
        && folder_make(folder, &ignored)) {
        uint64_t checksum = XXH3_64bits(binary, size);
        memcpy(binary + size, &checksum, sizeof checksum);
        file_write(path, binary, size + sizeof checksum, &ignored);
    }
    free(folder);
    free(binary);
}

static cl_program compile(const struct device *device, cl_context context, const char *flags, struct error *error)
{
    cl_int code;
    cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){kernel_source}, NULL, &code);
    if (!device_check(device, code, "reading the kernels", error))
        return NULL;
    code = clBuildProgram(program, 1, &device->id, flags, NULL, NULL);
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate(size + 1, 1);
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    if (code != CL_SUCCESS) {
        error_set(error, FAULT_SYSTEM, "%s cannot compile the kernels (OpenCL error %d): %s", device->name, code, log);
        clReleaseProgram(program);
    }
    free(log);
    return code == CL_SUCCESS ? program : NULL;
}

cl_program program_build(const struct device *device, cl_context context, const char *flags, struct error *error)
{
    char *path = cache_path(device, flags);
    cl_program program = path ? load(device, context, flags, path) : NULL;
    if (!program && (program = compile(device, context, flags, error)) && path)
        save(program, path);
    free(path);
    return program;
}

bool program_cache_lacks(const struct device *device, const char *flags)
{
    char *path = cache_path(device, flags), *folder = path ? path_beside(path, ".") : NULL;
    bool lacks =
        path && access(path, F_OK) != 0 && folder_make(folder, &(struct error){0}) && access(folder, W_OK) == 0;
    free(folder);
    free(path);
    return lacks;
}
