/* Chooses the camera of a picture, and generates its rays. */
#pragma once

#include "coordinator/render/render.h"

struct camera {
    vec3 position; /* relative to the scene's origin */
    struct frame frame;
    float half_height; /* of the picture, at a distance of 1 */
    uint32_t width, height;
    bool automatic; /* placed automatically, since there is no view */
};

bool camera_choose(const struct baked_scene *baked, const struct render_options *options, struct camera *camera,
                   struct error *error);

/* `x` and `y` are in pixels from the top left corner. */
struct ray camera_ray(const struct camera *camera, float x, float y);
