#include "common/embree.h"

#ifdef __SSE__
#include <pmmintrin.h>
#endif

#include "common/memory.h"
#include "common/parallel.h"

RTCDevice embree_open(struct error *error)
{
    char *configuration = text_format("threads=%u", parallel_threads());
    RTCDevice device = rtcNewDevice(configuration);
    free(configuration);
    if (device && rtcGetDeviceProperty(device, RTC_DEVICE_PROPERTY_USER_GEOMETRY_SUPPORTED))
        return device;
    if (!device) {
        enum RTCError code = rtcGetDeviceError(NULL);
        if (code == RTC_ERROR_OUT_OF_MEMORY)
            error_set(error, FAULT_SYSTEM, "out of memory while starting Embree");
        else
            error_set(error, FAULT_SYSTEM, "Embree does not start on this processor (error %d)", code);
        return NULL;
    }
    error_set(error, FAULT_SYSTEM, "this Embree was built without user geometry; install a default build");
    rtcReleaseDevice(device);
    return NULL;
}

bool embree_check(RTCDevice device, struct error *error)
{
    enum RTCError code = rtcGetDeviceError(device);
    if (code == RTC_ERROR_OUT_OF_MEMORY)
        return fail_system(error, "out of memory while building the ray-tracing tree");
    return code == RTC_ERROR_NONE || fail_system(error, "Embree cannot build the ray-tracing tree (error %d)", code);
}

void embree_prepare_thread(void)
{
#ifdef __SSE__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
}
