/* One interface to Embree 3 and Embree 4. */
#pragma once

#include <stddef.h>

#include "common/error.h"

#if EMBREE_MAJOR >= 4

#include <embree4/rtcore.h>

typedef struct RTCRayQueryContext embree_context;

static inline void embree_intersect(RTCScene scene, embree_context *context, struct RTCRayHit *query)
{
    struct RTCIntersectArguments arguments;
    rtcInitIntersectArguments(&arguments);
    rtcInitRayQueryContext(context);
    arguments.context = context;
    rtcIntersect1(scene, query, &arguments);
}

static inline void embree_occluded(RTCScene scene, embree_context *context, struct RTCRay *ray)
{
    struct RTCOccludedArguments arguments;
    rtcInitOccludedArguments(&arguments);
    rtcInitRayQueryContext(context);
    arguments.context = context;
    rtcOccluded1(scene, ray, &arguments);
}

#else

#include <embree3/rtcore.h>

typedef struct RTCIntersectContext embree_context;

static inline void embree_intersect(RTCScene scene, embree_context *context, struct RTCRayHit *query)
{
    rtcInitIntersectContext(context);
    rtcIntersect1(scene, context, query);
}

static inline void embree_occluded(RTCScene scene, embree_context *context, struct RTCRay *ray)
{
    rtcInitIntersectContext(context);
    rtcOccluded1(scene, context, ray);
}

#endif

/* A device that builds on parallel_threads(). NULL on failure. */
RTCDevice embree_open(struct error *error);

/* Whether Embree has had no error on this thread since the last check. */
bool embree_check(RTCDevice device, struct error *error);

/* Embree is slow on denormal numbers; this flushes them to zero on the calling thread. */
void embree_prepare_thread(void);
