/* The sampling table of a sky image. */
#include "kernels/sky.h"
#include "common/lighting/lighting.h"
#include "common/memory.h"

/* Cosine rays already find the even part of a sky, so shadow rays go by what stands above it (Karlík et al. 2019,
 * "MIS Compensation"). This is the share of the mean radiance that is left to the cosine rays. */
static const double EVEN_SHARE = 0.75;

static double pixel_solid_angle(const struct scene *scene, uint32_t row)
{
    return 2 * PI * sky_row_depth(scene->sky, row) / scene->sky.width;
}

static double pixel_brightness(const struct scene *scene, uint32_t column, uint32_t row)
{
    return brightness(sky_pixel_radiance(scene, (struct sky_pixel){column, row}));
}

static double mean_radiance(const struct scene *scene)
{
    double sum = 0;
    for (uint32_t row = 0; row < scene->sky.height; row++) {
        double solid_angle = pixel_solid_angle(scene, row);
        for (uint32_t column = 0; column < scene->sky.width; column++)
            sum += solid_angle * pixel_brightness(scene, column, row);
    }
    return sum / (4 * PI);
}

void lighting_build_sky(const struct scene *scene, struct lighting *lighting)
{
    uint32_t width = scene->sky.width, height = scene->sky.height;
    if (!width)
        return;
    lighting->sky_rows = allocate(lighting->sky_row_count = height, sizeof(float));
    lighting->sky_columns = allocate(lighting->sky_column_count = width * height, sizeof(float));
    double even = EVEN_SHARE * mean_radiance(scene);
    for (uint32_t row = 0; row < height; row++) {
        float *columns = lighting->sky_columns + row * width;
        for (uint32_t column = 0; column < width; column++)
            columns[column] = (float)fmax(pixel_brightness(scene, column, row) - even, 0);
        lighting->sky_rows[row] = (float)pixel_solid_angle(scene, row) * accumulate_shares(columns, width);
    }
    lighting->summary.sky_lux = accumulate_shares(lighting->sky_rows, height) / 2;
    lighting->summary.features |= FEATURE_SKY_IMAGE;
}
