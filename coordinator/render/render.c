#include "coordinator/render/render.h"

#include "common/file.h"
#include "common/parallel.h"
#include "coordinator/export/exposure.h"
#include "coordinator/export/image.h"
#include "coordinator/export/primary_rays.h"
#include "coordinator/export/staged_files.h"
#include "coordinator/render/camera.h"
#include "kernels/random.h"

enum { MOST_PIXEL_SAMPLES = 32, EXPOSURE_GRID_SIDE = 96 };

struct render_job {
    struct camera camera;
    struct primary_rays rays;
    float exposure;
    bool for_screen; /* else linear */
    struct exr_image image;
};

/* Maps the geometric mean of the visible surfaces to middle grey, unless that would clip more than 5% of them. */
static float auto_exposure(const struct render_job *picture)
{
    float *values = allocate(EXPOSURE_GRID_SIDE * EXPOSURE_GRID_SIDE, sizeof *values);
    size_t count = 0;
    for (int row = 0; row < EXPOSURE_GRID_SIDE; row++)
        for (int column = 0; column < EXPOSURE_GRID_SIDE; column++) {
            float x = (column + 0.5f) / EXPOSURE_GRID_SIDE * picture->camera.width;
            float y = (row + 0.5f) / EXPOSURE_GRID_SIDE * picture->camera.height;
            vec4 seen = primary_rays_trace(&picture->rays, camera_ray(&picture->camera, x, y));
            if (seen.w > 0 && brightness(xyz(seen)) > 0)
                values[count++] = brightness(xyz(seen));
        }
    double logarithms = 0;
    for (size_t i = 0; i < count; i++)
        logarithms += logf(values[i]);
    float exposure = count ? lesser(0.25f / exp(logarithms / count), 2.5f / quantile(values, count, 0.95)) : 1;
    free(values);
    return exposure;
}

/* The tone curve is linear up to the knee, so that shadows keep their contrast, and then approaches 1
 * asymptotically. */
static float shoulder(float value)
{
    const float knee = 0.45f;
    return value <= knee ? value : 1 - square(1 - knee) / (value + 1 - 2 * knee);
}

/* A colour far too bright spills into the other channels, as on film. */
static vec3 tone_map(vec3 colour)
{
    colour = plus(colour, splat(0.02f * greater(largest(colour) - 1, 0)));
    return (vec3){shoulder(colour.x), shoulder(colour.y), shoulder(colour.z)};
}

/* Samples are tone-mapped before they are averaged, or a bright edge would stay jagged. A pixel gets more samples
 * only if its first ones differ. */
static vec3 pixel_colour(const struct render_job *picture, uint32_t x, uint32_t y)
{
    bool tone_mapped = picture->for_screen && mode_shows_light(picture->rays.mode);
    float backdrop =
        tone_mapped && picture->camera.automatic ? 0.3f : 1; /* Otherwise a white object vanishes in a uniform sky. */
    vec3 sum = {0}, low = splat(INFINITY), high = {0};
    uint32_t count = 0, least = picture->for_screen ? 4 : 16; /* a linear picture is for measuring */
    while (count < MOST_PIXEL_SAMPLES && (count != least || largest(minus(high, low)) > 0.04f * largest(high))) {
        vec2 within = sobol_2d(sequence_at(hash_pair(hash(y), x), count++), 0);
        struct ray ray = camera_ray(&picture->camera, x + within.x, y + within.y);
        vec4 seen = primary_rays_trace(&picture->rays, ray);
        vec3 colour = scaled(xyz(seen), picture->exposure * (seen.w > 0 ? 1 : backdrop));
        colour = tone_mapped ? tone_map(colour) : colour;
        sum = plus(sum, colour);
        low = min3(low, colour);
        high = max3(high, colour);
    }
    return scaled(sum, 1.0f / count);
}

static void draw_rows(void *context, size_t first, size_t end)
{
    const struct render_job *picture = context;
    for (size_t y = first; y < end; y++)
        for (uint32_t x = 0; x < picture->image.width; x++) {
            vec3 colour = pixel_colour(picture, x, y);
            if (picture->for_screen)
                colour = (vec3){linear_to_srgb(colour.x), linear_to_srgb(colour.y), linear_to_srgb(colour.z)};
            ((vec3 *)picture->image.values)[y * picture->image.width + x] = colour;
        }
}

static bool draw_picture(const struct baked_scene *baked, const struct render_options *options,
                         struct render_job *picture, struct error *error)
{
    if (!camera_choose(baked, options, &picture->camera, error)
        || !primary_rays_create(baked, &picture->camera.position, options->mode, &picture->rays, error)
        || !shading_add_unmapped(&picture->rays.shading, error))
        return false;
    float exposure = options->exposure != 0 ? options->exposure : picture->for_screen ? EXPOSURE_AUTO : 1;
    picture->exposure = !mode_shows_light(options->mode) ? 1
                        : exposure == EXPOSURE_AUTO      ? auto_exposure(picture)
                                                         : exposure;
    picture->image = image_create(picture->camera.width, picture->camera.height, 3);
    parallel_for(picture->image.height, 4, draw_rows, picture);
    return true;
}

static bool save_picture(const struct render_job *picture, struct staged_files *staged, const char *path,
                         struct error *error)
{
    struct bytes file = {0};
    if (picture->for_screen)
        file = image_to_bytes(&picture->image, path_has_extension(path, ".png") ? FORMAT_PNG : FORMAT_JPEG);
    bool saved = (picture->for_screen || exr_write(&picture->image, false, &file, error))
                 && staged_files_write(staged, path, file.data, file.size, error) && staged_files_commit(staged, error);
    free(file.data);
    return saved;
}

bool render_bake(const struct baked_scene *baked, const struct render_options *options, struct error *error)
{
    const char *path = options->output;
    struct render_job picture = {.for_screen = path_has_extension(path, ".png") || path_has_extension(path, ".jpg")
                                               || path_has_extension(path, ".jpeg")};
    if (!picture.for_screen && !path_has_extension(path, ".exr"))
        return fail(error, "%s: a picture's name ends in .png, .jpg or .exr", path);
    struct staged_files staged = {.baked = baked, .archive = options->archive};
    bool rendered = draw_picture(baked, options, &picture, error) && save_picture(&picture, &staged, path, error);
    staged_files_free(&staged);
    primary_rays_free(&picture.rays);
    free(picture.image.values);
    return rendered;
}
