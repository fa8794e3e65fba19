/* Finds the texels that a camera sees. */
#pragma once

#include "kernels/any_hit.h"
#include "kernels/path_start.h"

/* Only the texel's centre is tested. A texel that faces away is hidden by its own triangle, unless that is a foliage
 * card. */
INLINE bool texel_is_visible(const struct traversal *traversal, const struct world *world, struct view view,
                             struct batch_item item, const GLOBAL struct fragment *fragments)
{
    struct path_origin start = texel_start(traversal, world, item, fragments, (vec2){0.5f, 0.5f});
    struct frame frame = view_frame(view);
    vec3 to_camera = minus(view.position, start.receiver.position);
    vec2 half_angle = on_circle(view.fov * (0.25f / PI));
    float half_height = dot3(to_camera, frame.z) * half_angle.y / half_angle.x;
    if (!(fabsf(dot3(to_camera, frame.y)) < half_height && fabsf(dot3(to_camera, frame.x)) < half_height * view.aspect))
        return false;
    struct ray ray = ray_from(world, start, normalised(to_camera), length3(to_camera), ALPHA_SEED_OPAQUE_ONLY);
    uint32_t steps = 0;
    return is_lit(trace_shadow_ray(traversal, world, ray, 0, &steps));
}
