#include "coordinator/import/flat/sky.h"

#include <stb/stb_image.h>
#include <string.h>

#include "common/exr.h"
#include "common/file.h"
#include "common/pinned.h"
#include "coordinator/import/model/atmosphere.h"

enum { MAX_SKY_PIXELS = 1 << 27, LARGEST_SKY_FILE = INT32_MAX, PHYSICAL_SKY_WIDTH = 256 };

/* stb reads past the end of a truncated Radiance file, or loops there for ever. So this stream gives it line feeds
 * after the end, which stop all its loops, and records the overrun. */
struct hdr_stream {
    struct bytes file;
    size_t at;
    bool overrun;
};

static int stream_read(void *context, char *into, int wanted)
{
    struct hdr_stream *stream = context;
    size_t left = stream->file.size - stream->at, count = left < (size_t)wanted ? left : (size_t)wanted;
    memset(mempcpy(into, stream->file.data + stream->at, count), '\n', wanted - count);
    stream->at += count;
    stream->overrun |= !count;
    return count ? (int)count : wanted;
}

static int stream_ended(void *context)
{
    return ((const struct hdr_stream *)context)->overrun;
}

static bool read_radiance(const char *path, struct bytes file, struct exr_image *image, struct error *error)
{
    int width, height, channels;
    if (!stbi_is_hdr_from_memory(file.data, (int)file.size))
        return fail(error, "%s: is neither a Radiance .hdr nor an OpenEXR image; save the sky as one of those", path);
    if (!stbi_info_from_memory(file.data, (int)file.size, &width, &height, &channels) || width < 1 || height < 1)
        return fail(error, "%s: is not in RGBE with its top row first (-Y, +X); save it again, or as .exr", path);
    if ((size_t)width * height > MAX_SKY_PIXELS)
        return fail(error, "%s: is %d x %d pixels, and the limit is %d in all; scale it down", path, width, height,
                    MAX_SKY_PIXELS);
    struct hdr_stream stream = {.file = file};
    /* Run-length coding needs at least two bytes for one of the four channels of 127 pixels, so a smaller file is
     * truncated. */
    if ((size_t)width * height / 16 <= file.size)
        image->values = stbi_loadf_from_callbacks(&(stbi_io_callbacks){.read = stream_read, .eof = stream_ended},
                                                  &stream, &width, &height, &channels, 3);
    *image = (struct exr_image){width, height, 3, image->values};
    return (image->values && !stream.overrun)
           || fail(error, "%s: is damaged, or ends early; copy or save it again", path);
}

/* Clamps negative values, which lossy compression leaves beside a sun. A sun too bright for half floats is infinite,
 * and becomes the brightest value that the image could hold. */
static void clean_pixels(const struct exr_image *image, struct cached_sky *cached)
{
    size_t count = 3 * (size_t)image->width * image->height, broken = 0;
    float ceiling = 65504;
    for (size_t i = 0; i < count; i++)
        if (isfinite(image->values[i]))
            ceiling = greater(ceiling, lesser(image->values[i], BRIGHTEST));
        else
            broken++;
    for (size_t i = 0; i < count; i++)
        image->values[i] = lesser(greater(image->values[i], 0), ceiling);
    cached->broken = broken;
    cached->ceiling = ceiling;
}

static bool decode_image(const char *path, struct bytes file, struct exr_image *image,
                         struct texture_cache *texture_cache, struct error *error)
{
    texture_cache->sky.key = texture_cache_key(file, 0);
    if (texture_cache->previous && texture_cache->previous->sky.key == texture_cache->sky.key) {
        const struct scene *previous = texture_cache->previous_scene;
        *image = (struct exr_image){previous->sky.width, previous->sky.height, 3,
                                    duplicate(previous->sky_pixels, previous->sky_pixel_count, sizeof(vec3))};
        texture_cache->sky = texture_cache->previous->sky;
        return true;
    }
    if (strncmp((char *)file.data, "v/1\1", 4) == 0 ? !exr_read(path, file, 3, MAX_SKY_PIXELS, image, error)
                                                    : !read_radiance(path, file, image, error))
        return false;
    clean_pixels(image, &texture_cache->sky);
    return true;
}

static bool load_image(const char *path, struct sky_image *sky, struct texture_cache *texture_cache,
                       struct warnings *warnings, struct error *error)
{
    struct bytes file = {0};
    struct exr_image image = {0};
    bool loaded =
        file_read(path, LARGEST_SKY_FILE, &file, error) && decode_image(path, file, &image, texture_cache, error);
    free(file.data);
    sky->pixels = (vec3 *)image.values;
    if (!loaded)
        return false;
    if (texture_cache->sky.broken)
        warn(warnings, "%s: %zu values are not finite; infinity is taken as %g, and the rest as 0", path,
             texture_cache->sky.broken, texture_cache->sky.ceiling);
    if (image.width < 1.5 * image.height || image.width > 2.5 * image.height)
        warn(warnings, "%s: is %u x %u pixels, and is read as equirectangular, which is usually twice as wide as high",
             path, image.width, image.height);
    sky->sky.width = image.width;
    sky->sky.height = image.height;
    return true;
}

bool sky_is_given(const struct job_environment *environment)
{
    return environment->image || !isnan(environment->colour[0]) || !isnan(environment->intensity)
           || physical_sky_is_given(&environment->physical);
}

bool sky_load(const struct job_environment *environment, struct sky_image *sky, struct texture_cache *texture_cache,
              struct warnings *warnings, struct error *error)
{
    *sky = (struct sky_image){.owns_pixels = true};
    if (!sky_is_given(environment))
        return true;
    const double *colour = environment->colour;
    vec3 tint = isnan(colour[0]) ? splat(1) : (vec3){colour[0], colour[1], colour[2]};
    sky->sky.radiance =
        min3(scaled(tint, isnan(environment->intensity) ? 1 : (float)environment->intensity), splat(BRIGHTEST));
    if (physical_sky_is_given(&environment->physical)) {
        sky->sky.width = PHYSICAL_SKY_WIDTH, sky->sky.height = PHYSICAL_SKY_WIDTH / 2;
        sky->pixels =
            atmosphere_sky(sun_position(environment), environment->physical.haze, sky->sky.width, sky->sky.height);
    }
    if (!environment->image)
        return true;
    sky->sky.rotation = isnan(environment->rotation) ? 0 : (float)environment->rotation;
    return load_image(environment->image, sky, texture_cache, warnings, error);
}

void sky_image_free(struct sky_image *sky)
{
    if (sky->owns_pixels)
        free_unless_pinned(sky->pixels);
    *sky = (struct sky_image){0};
}
