/* Rays, hits and cameras. */
#pragma once

#include "kernels/triangle_id.h"
#include "kernels/vector.h"

#define FAR 1e18f /* the t_max of an endless ray; Embree takes none much longer */

struct ray {
    vec3 origin;
    float t_max;           /* in lengths of the direction */
    vec3 direction;        /* unit, unless said otherwise */
    uint32_t alpha_seed;   /* the random seed of any_hit_test */
    uint32_t passed_group; /* the group of surfaces that it ignores, or 0; see SHADOW_RAY too */
};

/* Under shadow linking, a ray to a light has this bit in its `passed_group`, and its light's blockers in the bits from
 * BLOCKERS_SHIFT up to it. So the rays of other scenes are no larger. */
#define SHADOW_RAY 0x80000000u
enum { BLOCKERS_SHIFT = 21, MAX_PASSED_GROUP = (1 << BLOCKERS_SHIFT) - 1 };

struct hit {
    triangle_id triangle; /* NONE for a miss */
    vec2 barycentrics;
    float distance;
    bool attenuated; /* it may have passed through something translucent */
};

/* A camera. A texel is visible if it is in the frustum and nothing opaque hides it. */
struct view {
    vec3 position, target;
    float fov;    /* vertical, radians */
    float aspect; /* width over height */
};

/* x runs right, y up and z backwards. Up is +Y, or -Z for a camera that looks along Y. */
INLINE struct frame view_frame(struct view view)
{
    vec3 back = normalised(minus(view.position, view.target));
    vec3 right = fabsf(back.y) < 0.99999f ? normalised(cross3((vec3){0, 1, 0}, back)) : (vec3){1, 0, 0};
    return (struct frame){right, cross3(back, right), back};
}
