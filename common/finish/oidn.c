#include "common/finish/oidn.h"

#include <dlfcn.h>

#include "common/memory.h"
#include "common/parallel.h"

#define LIBRARY "libOpenImageDenoise.so.2"

enum { DEVICE_TYPE_CPU = 1, FORMAT_FLOAT3 = 3, MAX_MEGABYTES = 1024 };

/* Each entry has a function's return type, its name without "oidn", and its parameters. */
#define FUNCTIONS(X)                                                                                           \
    X(void *, NewDevice, (int))                                                                                \
    X(void, SetDeviceBool, (void *, const char *, bool))                                                       \
    X(void, SetDeviceInt, (void *, const char *, int))                                                         \
    X(void, CommitDevice, (void *))                                                                            \
    X(int, GetDeviceError, (void *, const char **))                                                            \
    X(void, ReleaseDevice, (void *))                                                                           \
    X(void *, NewFilter, (void *, const char *))                                                               \
    X(void, SetSharedFilterImage, (void *, const char *, void *, int, size_t, size_t, size_t, size_t, size_t)) \
    X(void, SetFilterFloat, (void *, const char *, float))                                                     \
    X(void, SetFilterInt, (void *, const char *, int))                                                         \
    X(void, CommitFilter, (void *))                                                                            \
    X(void, ExecuteFilter, (void *))                                                                           \
    X(void, ReleaseFilter, (void *))

#define DECLARE(result, name, parameters) result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */

struct oidn {
    void *device;
    FUNCTIONS(DECLARE)
};

/* The library is never unloaded, because its threads outlive its devices. */
static bool load(struct oidn *oidn)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
#define FIND(result, name, parameters) &&(*(void **)&oidn->name = dlsym(library, "oidn" #name))
    return library FUNCTIONS(FIND);
}

/* Returns the device's error message, or NULL if there has been no error since the last call. */
static const char *last_error(const struct oidn *oidn)
{
    const char *message = NULL;
    return !oidn->GetDeviceError(oidn->device, &message) ? NULL : message ? message : "it gave no reason";
}

struct oidn *oidn_open(struct error *error)
{
    struct oidn *oidn = allocate(1, sizeof *oidn);
    bool loaded = load(oidn);
    oidn->device = loaded ? oidn->NewDevice(DEVICE_TYPE_CPU) : NULL;
    if (oidn->device) {
        oidn->SetDeviceInt(oidn->device, "numThreads", (int)parallel_threads());
        oidn->SetDeviceBool(oidn->device, "setAffinity", false);
        oidn->CommitDevice(oidn->device);
    }
    const char *reason = loaded ? last_error(oidn) : dlerror();
    if (oidn->device && !reason)
        return oidn;
    error_set(error, FAULT_INPUT,
              "denoise: Open Image Denoise 2 cannot run (%s); put the folder of " LIBRARY
              " in LD_LIBRARY_PATH, or set denoise to auto or filter",
              reason ? reason : "it has no CPU device");
    oidn_close(oidn);
    return NULL;
}

void oidn_close(struct oidn *oidn)
{
    if (oidn && oidn->device)
        oidn->ReleaseDevice(oidn->device);
    free(oidn);
}

bool oidn_filter(struct oidn *oidn, vec3 *noisy, vec3 *clean, int width, int height, struct error *error)
{
    void *filter = oidn->NewFilter(oidn->device, "RTLightmap");
    if (filter) {
        oidn->SetSharedFilterImage(filter, "color", noisy, FORMAT_FLOAT3, width, height, 0, 0, 0);
        oidn->SetSharedFilterImage(filter, "output", clean, FORMAT_FLOAT3, width, height, 0, 0, 0);
        oidn->SetFilterFloat(filter, "inputScale", 1);
        oidn->SetFilterInt(filter, "maxMemoryMB", MAX_MEGABYTES);
        oidn->CommitFilter(filter);
        oidn->ExecuteFilter(filter);
        oidn->ReleaseFilter(filter);
    }
    const char *reason = last_error(oidn);
    return !reason || fail_system(error, "Open Image Denoise failed (%s); run again with --set denoise=filter", reason);
}
