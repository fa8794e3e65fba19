/* Adds skies of any sizes and rotations together, in the frame of the widest. */
#include "common/parallel.h"
#include "coordinator/import/flat/sky.h"

struct sky_addition {
    struct sky_image *sum;
    const struct sky_image *term;
    vec3 factor;
};

/* Interpolating along a row keeps the power of a sun that is one pixel wide. */
static vec3 pixel_at(const struct sky_image *image, double around, double down)
{
    if (!image->pixels)
        return splat(1);
    const vec3 *row = image->pixels + (size_t)(down * image->sky.height) * image->sky.width;
    double x = (around - floor(around) + 1) * image->sky.width - 0.5;
    float right = (float)(x - floor(x));
    return plus_scaled(scaled(row[(size_t)x % image->sky.width], 1 - right), row[((size_t)x + 1) % image->sky.width],
                       right);
}

static void add_rows(void *context, size_t first, size_t end)
{
    const struct sky_addition *addition = context;
    const struct sky *sky = &addition->sum->sky;
    double turn = (addition->term->sky.rotation - sky->rotation) / (2 * M_PI);
    for (size_t y = first; y < end; y++)
        for (size_t x = 0; x < sky->width; x++) {
            vec3 *pixel = &addition->sum->pixels[y * sky->width + x];
            vec3 term =
                pixel_at(addition->term, ((double)x + 0.5) / sky->width + turn, ((double)y + 0.5) / sky->height);
            *pixel = min3(plus(*pixel, product(term, addition->factor)), splat(BRIGHTEST));
        }
}

struct sky_image sky_sum(const struct sky_image *skies, const vec3 *factors, size_t count)
{
    struct sky_image sum = {0};
    vec3 total = splat(0);
    size_t terms = 0;
    for (size_t i = 0; i < count; i++) {
        vec3 radiance = product(skies[i].sky.radiance, factors[i]);
        if (!(largest(radiance) > 0))
            continue;
        terms++;
        total = min3(plus(total, radiance), splat(BRIGHTEST));
        if (skies[i].sky.width > sum.sky.width)
            sum = (struct sky_image){skies[i].sky, skies[i].pixels, false};
    }
    sum.sky.radiance = total;
    if (terms < 2 || !sum.pixels)
        return sum;
    sum.sky.radiance = splat(1);
    sum.pixels = allocate((size_t)sum.sky.width * sum.sky.height, sizeof *sum.pixels);
    sum.owns_pixels = true;
    for (size_t i = 0; i < count; i++)
        parallel_for(sum.sky.height, 16, add_rows,
                     &(struct sky_addition){&sum, &skies[i], product(skies[i].sky.radiance, factors[i])});
    return sum;
}
