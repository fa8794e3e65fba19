/* Embree 3 or 4 behind one face. */
#pragma once

#include <stddef.h>

#include "common/error.h"

#if EMBREE_MAJOR >= 4

#include <embree4/rtcore.h>

typedef struct RTCRayQueryContext embree_context;
#define EMBREE_FILTERS_BY_RAY RTC_SCENE_FLAG_FILTER_FUNCTION_IN_ARGUMENTS

static inline void embree_intersect(RTCScene scene, embree_context *context, struct RTCRayHit *query)
{
    struct RTCIntersectArguments arguments;
    rtcInitIntersectArguments(&arguments);
    rtcInitRayQueryContext(context);
    arguments.context = context;
    rtcIntersect1(scene, query, &arguments);
}

/* `filter`, unless NULL, sees each hit that its geometry's own filter has let stand. */
static inline void embree_occluded(RTCScene scene, embree_context *context, RTCFilterFunctionN filter,
                                   struct RTCRay *ray)
{
    struct RTCOccludedArguments arguments;
    rtcInitOccludedArguments(&arguments);
    rtcInitRayQueryContext(context);
    arguments.context = context;
    arguments.filter = filter;
    arguments.flags = filter ? RTC_RAY_QUERY_FLAG_INVOKE_ARGUMENT_FILTER : RTC_RAY_QUERY_FLAG_NONE;
    rtcOccluded1(scene, ray, &arguments);
}

#else

#include <embree3/rtcore.h>

typedef struct RTCIntersectContext embree_context;
#define EMBREE_FILTERS_BY_RAY RTC_SCENE_FLAG_CONTEXT_FILTER_FUNCTION

static inline void embree_intersect(RTCScene scene, embree_context *context, struct RTCRayHit *query)
{
    rtcInitIntersectContext(context);
    rtcIntersect1(scene, context, query);
}

static inline void embree_occluded(RTCScene scene, embree_context *context, RTCFilterFunctionN filter,
                                   struct RTCRay *ray)
{
    rtcInitIntersectContext(context);
    context->filter = filter;
    rtcOccluded1(scene, context, ray);
}

#endif

/* A device that builds on parallel_threads(). NULL on failure. A robust scene gets spatial splits only if it is of
 * quads and its device was asked to `split_quads`. */
RTCDevice embree_open(bool split_quads, struct error *error);

/* Whether all has gone well on this thread since the last look. */
bool embree_check(RTCDevice device, struct error *error);

/* Embree is slow on denormal numbers; this flushes them to zero on the calling thread. */
void embree_prepare_thread(void);
