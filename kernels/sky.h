/* The sky: one colour, or an equirectangular image whose pixels are each evenly bright. */
#pragma once

#include "kernels/ray.h"
#include "kernels/shapes.h"
#include "kernels/shares.h"
#include "kernels/world.h"

struct sky_pixel {
    uint32_t column, row;
};

/* The image's centre looks along +X, its right half towards +Z and its top row up, before it is rotated. */
INLINE struct sky_pixel sky_pixel_towards(struct sky sky, vec3 direction)
{
    float around = (atan2f(direction.z, direction.x) + sky.rotation) * (0.5f / PI) + 0.5f;
    float down = acosf(clamped(direction.y, -1.0f, 1.0f)) * (1 / PI);
    return (struct sky_pixel){(uint32_t)lesser((around - floorf(around)) * sky.width, sky.width - 1.0f),
                              (uint32_t)lesser(down * sky.height, sky.height - 1.0f)};
}

INLINE vec3 sky_pixel_radiance(const struct scene *scene, struct sky_pixel pixel)
{
    return product(scene->sky.radiance, scene->sky_pixels[pixel.row * scene->sky.width + pixel.column]);
}

/* The span in y of a row, as a product of sines: a difference of cosines has no precision at the poles. */
INLINE float sky_row_depth(struct sky sky, uint32_t row)
{
    return 2 * on_circle((row + 0.5f) * 0.5f / sky.height).y * on_circle(0.25f / sky.height).y;
}

/* Per steradian. */
INLINE float sky_density(const struct world *world, struct sky_pixel pixel)
{
    struct sky sky = world->scene.sky;
    return share_width(world->lighting.sky_rows, pixel.row)
           * share_width(world->lighting.sky_columns + pixel.row * sky.width, pixel.column) * sky.width
           / (2 * PI * sky_row_depth(sky, pixel.row));
}

INLINE struct light_sample sample_sky(const struct world *world, vec2 random)
{
    struct sky sky = world->scene.sky;
    struct sky_pixel pixel;
    pixel.row = pick_share(world->lighting.sky_rows, sky.height, &random.x);
    pixel.column = pick_share(world->lighting.sky_columns + pixel.row * sky.width, sky.width, &random.y);

    float drop = 2 * square(on_circle(pixel.row * 0.25f / sky.height).y) + random.x * sky_row_depth(sky, pixel.row);
    float around = (pixel.column + random.y) / sky.width - sky.rotation * (0.5f / PI);
    vec2 rim = on_circle(around - floorf(around) - 0.5f);
    float sine = sqrtf(greater(drop * (2 - drop), 0.0f)), density = sky_density(world, pixel);
    return (struct light_sample){{sine * rim.x, 1 - drop, sine * rim.y},
                                 FAR,
                                 scaled(sky_pixel_radiance(&world->scene, pixel), 1 / density),
                                 density};
}
