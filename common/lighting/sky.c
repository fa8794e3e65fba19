/* Builds the CDFs for importance sampling a sky image. */
#include "kernels/sky.h"
#include "common/lighting/lighting.h"
#include "common/memory.h"

/* Cosine-weighted rays already find the even part of a sky, so shadow rays sample only what stands above it (Karlík et
 * al. 2019, "MIS Compensation"). This is the share of the mean radiance that is left to the cosine-weighted rays. */
static const double EVEN_SHARE = 0.75;

/* Under FEATURE_SPLIT_SKY the floor is this many times the mean. From about there on, MIS would favour shadow rays. */
static const double SPLIT_LEVEL = 3;

/* It uses products of sines, since a difference of cosines has no precision at the poles. */
static struct sky_band band_of(struct sky sky, uint32_t row)
{
    double step = M_PI / sky.height, half_top = sin(row * step / 2);
    return (struct sky_band){(float)(2 * half_top * half_top), (float)(2 * sin((row + 0.5) * step) * sin(step / 2))};
}

static double pixel_solid_angle(const struct scene *scene, uint32_t row)
{
    return 2 * PI * band_of(scene->sky, row).depth / scene->sky.width;
}

static double pixel_brightness(const struct scene *scene, uint32_t column, uint32_t row)
{
    return brightness(sky_pixel_radiance(scene, row * scene->sky.width + column));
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
    lighting->sky_row_cdf = allocate(lighting->sky_row_count = height, sizeof(float));
    lighting->sky_column_cdfs = allocate(lighting->sky_column_count = width * height, sizeof(float));
    lighting->sky_bands = allocate(lighting->sky_band_count = height, sizeof(struct sky_band));
    lighting->sky_guide_tables =
        allocate(lighting->sky_guide_table_count = sky_guide_table_start(scene->sky, height), sizeof(uint32_t));
    double level = lighting->summary.features & FEATURE_SPLIT_SKY ? SPLIT_LEVEL : EVEN_SHARE;
    float even = lighting->summary.sky_floor = (float)(level * mean_radiance(scene));
    for (uint32_t row = 0; row < height; row++) {
        float *columns = lighting->sky_column_cdfs + row * width;
        for (uint32_t column = 0; column < width; column++)
            columns[column] = (float)fmax(pixel_brightness(scene, column, row) - even, 0);
        lighting->sky_row_cdf[row] = (float)pixel_solid_angle(scene, row) * cdf_from_weights(columns, width);
        lighting->sky_bands[row] = band_of(scene->sky, row);
        fill_guide_table(columns, width, lighting->sky_guide_tables + sky_guide_table_start(scene->sky, row));
    }
    lighting->summary.sky_lux = cdf_from_weights(lighting->sky_row_cdf, height) / 2;
    fill_guide_table(lighting->sky_row_cdf, height, lighting->sky_guide_tables);
    lighting->summary.features |= FEATURE_SKY_IMAGE;
}
