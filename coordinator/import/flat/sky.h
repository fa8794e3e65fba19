/* Turns the job's environments into skies, and adds skies together. */
#pragma once

#include "coordinator/import/flat/texture_cache.h"
#include "coordinator/job/job.h"

/* A zeroed one is black. */
struct sky_image {
    struct sky sky;
    vec3 *pixels; /* NULL for a plain sky */
    bool owns_pixels;
};

bool sky_is_given(const struct job_environment *environment);

/* The sky stays black if the environment is not given. */
bool sky_load(const struct job_environment *environment, struct sky_image *sky, struct texture_cache *texture_cache,
              struct warnings *warnings, struct error *error);
void sky_image_free(struct sky_image *sky);

/* Returns the sum of the skies, each times its factor. If only one of them counts, it borrows that one's pixels. */
struct sky_image sky_sum(const struct sky_image *skies, const vec3 *factors, size_t count);

static inline struct sky_image sky_of_scene(const struct scene *scene)
{
    return (struct sky_image){scene->sky, scene->sky_pixels, false};
}

static inline void scene_set_sky(struct scene *scene, const struct sky_image *sky)
{
    scene->sky = sky->sky;
    scene->sky_pixels = sky->pixels;
    scene->sky_pixel_count = sky->sky.width * sky->sky.height;
}
