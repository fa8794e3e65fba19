/* Decodes the images that the bake needs, and no others. */
#include <string.h>

#include "common/parallel.h"
#include "coordinator/import/flat/material_table.h"
#include "coordinator/import/gltf/gltf.h"

#define MOST_PIXELS (1ull << 31)

bool check_pixel_count(const char *name, uint64_t count, struct error *error)
{
    return count <= MOST_PIXELS
           || fail(
               error,
               "%s: with it, the images that the bake needs have over %llu pixels, which is the limit; scale them down",
               name, MOST_PIXELS);
}

static struct bytes file_of(const struct document *document, const json_t *image)
{
    return view_bytes(document, gltf_follow(document, "bufferViews", image, "bufferView"));
}

bool palette_want_image(struct palette *palette, const json_t *texture, bool alpha_alone, const char *user,
                        uint32_t *image, struct error *error)
{
    const struct document *document = palette->document;
    const json_t *index = texture_source(document, texture);
    if (!index) {
        const char *format = json_object_iter_key(json_object_iter(json_object_get(texture, "extensions")));
        return fail(error,
                    "%s: material '%s' has a texture in %s, which Lightfarm cannot decode; export the scene with PNG, "
                    "JPEG or WebP textures, or give the material's colour in `materials`",
                    document->path, user, format ? format : "no image");
    }
    uint32_t source = json_integer_value(index), *known = &palette->image_of_source[2 * source + alpha_alone];
    const json_t *json = gltf_item(document, "images", source);
    if (!file_of(document, json).data)
        return fail(error,
                    "%s: material '%s' needs the image '%.200s', which is missing or is no image; put it there, or "
                    "give the material's colour in `materials`",
                    document->path, user, gltf_text(json, "uri", ""));
    if (*known == NONE) {
        *known = palette->image_count;
        char *name = text_format("%s: image %u ('%s') of material '%s'", document->path, source,
                                 gltf_text(json, "name", ""), user);
        palette->images[palette->image_count++] = (struct palette_image){source, alpha_alone, .name = name};
    }
    *image = *known;
    return true;
}

static struct bytes file_in_palette(const struct palette *palette, const struct palette_image *image)
{
    return file_of(palette->document, gltf_item(palette->document, "images", image->source));
}

static void decode_image(struct palette_image *image, struct bytes file)
{
    struct error error;
    if (!rgba_image_decode(image->name, file, &image->picture, &error)) {
        image->fault = duplicate(&error, 1, sizeof error);
        return;
    }
    uint32_t least = UINT32_MAX, white = image->alpha_alone ? 0xffffff : 0, *pixels = image->picture.pixels;
    for (size_t i = 0; i < (size_t)image->picture.width * image->picture.height; i++) {
        pixels[i] |= white;
        least = pixels[i] < least ? pixels[i] : least;
    }
    image->pixels = pixels;
    image->print.least_alpha = least >> 24;
}

static void find_pixels(void *context, size_t first, size_t end)
{
    const struct palette *palette = context;
    for (struct palette_image *image = palette->images + first; image < palette->images + end; image++) {
        struct bytes file = file_in_palette(palette, image);
        image->print.key = texture_cache_key(file, image->alpha_alone);
        const struct print *known = texture_cache_find(palette->texture_cache, image->print.key);
        if (known) {
            image->pixels = palette->texture_cache->earlier_scene->pixels + known->first_pixel;
            image->print.least_alpha = known->least_alpha;
        } else {
            decode_image(image, file);
        }
    }
}

struct placing {
    struct palette_image *images;
    uint32_t *pixels;
};

static void place_pixels(void *context, size_t first, size_t end)
{
    const struct placing *placing = context;
    for (struct palette_image *image = placing->images + first; image < placing->images + end; image++) {
        memcpy(placing->pixels + image->print.first_pixel, image->pixels,
               sizeof(uint32_t) * image->picture.width * image->picture.height);
        free(image->picture.pixels);
        image->pixels = image->picture.pixels = NULL;
    }
}

bool palette_decode_images(struct palette *palette, struct scene *scene, struct error *error)
{
    uint64_t total = 0;
    struct palette_image *end = palette->images + palette->image_count;
    for (struct palette_image *image = palette->images; image < end; image++) {
        image->print.first_pixel = total;
        if (!rgba_image_measure(image->name, file_in_palette(palette, image), &image->picture, error)
            || !check_pixel_count(image->name, total += (uint64_t)image->picture.width * image->picture.height, error))
            return false;
    }
    /* The scene's memory is taken only once the files have shown that they hold what they claim. */
    parallel_for(palette->image_count, 1, find_pixels, palette);
    for (const struct palette_image *image = palette->images; image < end; image++)
        if (image->fault) {
            *error = *image->fault;
            return false;
        }
    scene->pixels = allocate(total, sizeof *scene->pixels);
    scene->pixel_count = total;
    parallel_for(palette->image_count, 1, place_pixels, &(struct placing){palette->images, scene->pixels});
    for (const struct palette_image *image = palette->images; image < end; image++)
        APPEND(palette->texture_cache->images, palette->texture_cache->image_count, image->print);
    return true;
}
