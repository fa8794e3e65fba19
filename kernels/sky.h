/* The sky: one colour, or an equirectangular image whose pixels are each evenly bright. */
#pragma once

#include "kernels/cdf.h"
#include "kernels/ray.h"
#include "kernels/warps.h"
#include "kernels/world.h"

/* The image's centre looks along +X, its right half towards +Z and its top row up, before it is rotated. */
INLINE uint32_t sky_pixel_towards(struct sky sky, vec3 direction)
{
    float around = (atan2f(direction.z, direction.x) + sky.rotation) * (0.5f / PI) + 0.5f;
    float down = acosf(clamped(direction.y, -1.0f, 1.0f)) * (1 / PI);
    return (uint32_t)lesser(down * sky.height, sky.height - 1.0f) * sky.width
           + (uint32_t)lesser((around - floorf(around)) * sky.width, sky.width - 1.0f);
}

/* The same, or 0 for a plain sky. */
INLINE uint32_t sky_pixel_of(const struct world *world, vec3 direction)
{
    return world_has(world, FEATURE_SKY_IMAGE) ? sky_pixel_towards(world->scene.sky, direction) : 0;
}

INLINE vec3 sky_pixel_radiance(const struct scene *scene, uint32_t pixel)
{
    return product(scene->sky.radiance, scene->sky_pixels[pixel]);
}

/* The pdf of sample_sky per steradian, at a pixel of that radiance. It agrees with the CDFs but for rounding. */
INLINE float sky_pdf(const struct world *world, vec3 radiance)
{
    struct lighting_summary summary = world->lighting.summary;
    return brightness(radiance) > summary.sky_floor ? (brightness(radiance) - summary.sky_floor) / (2 * summary.sky_lux)
                                                    : 0;
}

/* The guide table of the rows' CDF comes first, and then that of each row's columns. */
INLINE uint32_t sky_guide_table_start(struct sky sky, uint32_t row)
{
    return guide_table_steps(sky.height) + 1 + row * (guide_table_steps(sky.width) + 1);
}

INLINE struct light_sample sample_sky(const struct world *world, vec2 random)
{
    struct sky sky = world->scene.sky;
    const struct lighting *tables = &world->lighting;
    uint32_t row = cdf_sample_guided(tables->sky_row_cdf, sky.height, tables->sky_guide_tables, &random.x);
    uint32_t column = cdf_sample_guided(tables->sky_column_cdfs + row * sky.width, sky.width,
                                        tables->sky_guide_tables + sky_guide_table_start(sky, row), &random.y);

    float drop = tables->sky_bands[row].drop + random.x * tables->sky_bands[row].depth;
    float around = (column + random.y) / sky.width - sky.rotation * (0.5f / PI);
    vec2 rim = on_circle(around - floorf(around) - 0.5f);
    vec3 radiance = sky_pixel_radiance(&world->scene, row * sky.width + column);
    float sine = sqrtf(greater(drop * (2 - drop), 0.0f)), pdf = sky_pdf(world, radiance);
    return (struct light_sample){
        {sine * rim.x, 1 - drop, sine * rim.y}, FAR, scaled(radiance, pdf > 0 ? 1 / pdf : 0), pdf};
}
