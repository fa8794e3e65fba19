/* Decodes the images that the bake needs, and no others. */
#include <assert.h>
#include <string.h>

#include "common/parallel.h"
#include "coordinator/import/flat/material_table.h"
#include "coordinator/import/gltf/gltf.h"

#define MAX_PIXELS (1ull << 31)

enum { MOST_DECODED_AT_ONCE = 8 }; /* if any is shrunk, since each takes its full size meanwhile */

bool check_pixel_count(const char *name, uint64_t count, struct error *error)
{
    return count <= MAX_PIXELS
           || fail(
               error,
               "%s: with it, the images that the bake needs have over %llu pixels, which is the limit; scale them down",
               name, MAX_PIXELS);
}

static struct bytes file_of(const struct document *document, const json_t *image)
{
    return view_bytes(document, gltf_follow(document, "bufferViews", image, "bufferView"));
}

bool material_table_want_image(struct material_table *table, const json_t *texture, bool alpha_alone, const char *user,
                               uint32_t *image, struct error *error)
{
    const struct document *document = table->document;
    const json_t *index = texture_source(document, texture);
    if (!index) {
        const char *format = json_object_iter_key(json_object_iter(json_object_get(texture, "extensions")));
        return fail(error,
                    "%s: material '%s' has a texture in %s, which Lightfarm cannot decode; export the scene with PNG, "
                    "JPEG or WebP textures, or give the material's colour in `materials`",
                    document->path, user, format ? format : "no image");
    }
    uint32_t source = json_integer_value(index), *known = &table->image_of_source[2 * source + alpha_alone];
    const json_t *json = gltf_item(document, "images", source);
    if (!file_of(document, json).data)
        return fail(error,
                    "%s: material '%s' needs the image '%.200s', which is missing or is no image; put it there, or "
                    "give the material's colour in `materials`",
                    document->path, user, gltf_text(json, "uri", ""));
    if (*known == NONE) {
        assert(table->image_count < 2 * gltf_count(document, "images"));
        *known = table->image_count;
        char *name = text_format("%s: image %u ('%s') of material '%s'", document->path, source,
                                 gltf_text(json, "name", ""), user);
        table->images[table->image_count++] = (struct table_image){source, alpha_alone, .name = name};
    }
    *image = *known;
    return true;
}

static struct bytes file_in_table(const struct material_table *table, const struct table_image *image)
{
    return file_of(table->document, gltf_item(table->document, "images", image->source));
}

static void decode_image(struct table_image *image, struct bytes file)
{
    struct error error;
    if (!rgba_image_decode(image->name, file, &image->decoded, &error)) {
        image->fault = duplicate(&error, 1, sizeof error);
        return;
    }
    uint32_t min = UINT32_MAX, white = image->alpha_alone ? 0xffffff : 0, *pixels = image->decoded.pixels;
    for (size_t i = 0; i < (size_t)image->decoded.width * image->decoded.height; i++) {
        pixels[i] |= white;
        min = pixels[i] < min ? pixels[i] : min;
    }
    image->cached.min_alpha = min >> 24;
    if (image->is_shrunk) {
        image->decoded = image_shrink(&image->decoded, image->width, image->height, image->meaning);
        free(pixels);
    }
    image->pixels = image->decoded.pixels;
}

static void find_pixels(void *context, size_t first, size_t end)
{
    const struct material_table *table = context;
    for (struct table_image *image = table->images + first; image < table->images + end; image++) {
        struct bytes file = file_in_table(table, image);
        const float form[] = {image->width, image->height, image->meaning.is_linear, image->meaning.has_opacity,
                              image->meaning.cutoff};
        image->cached.key = texture_cache_key(
            file, texture_cache_key((struct bytes){(unsigned char *)form, sizeof form}, image->alpha_alone));
        const struct cached_image *known = texture_cache_find(table->texture_cache, image->cached.key);
        if (known) {
            image->pixels = table->texture_cache->previous_scene->pixels + known->first_pixel;
            image->cached.min_alpha = known->min_alpha;
        } else {
            decode_image(image, file);
        }
    }
}

struct pixel_copy {
    struct table_image *images;
    uint32_t *pixels;
};

static void copy_pixels(void *context, size_t first, size_t end)
{
    const struct pixel_copy *copy = context;
    for (struct table_image *image = copy->images + first; image < copy->images + end; image++) {
        memcpy(copy->pixels + image->cached.first_pixel, image->pixels,
               sizeof(uint32_t) * image->width * image->height);
        free(image->decoded.pixels);
        image->pixels = image->decoded.pixels = NULL;
    }
}

bool material_table_decode_images(struct material_table *table, const struct model *model, const struct job *job,
                                  struct scene *scene, struct error *error)
{
    assert(!scene->pixels);
    struct table_image *end = table->images + table->image_count;
    for (struct table_image *image = table->images; image < end; image++) {
        if (!rgba_image_measure(image->name, file_in_table(table, image), &image->decoded, error))
            return false;
        image->width = image->decoded.width, image->height = image->decoded.height;
    }
    material_table_size_images(table, model, job);
    uint64_t total = 0;
    bool shrinks = false;
    for (struct table_image *image = table->images; image < end; image++) {
        shrinks |= image->is_shrunk = image->width < image->decoded.width || image->height < image->decoded.height;
        image->cached.first_pixel = total;
        if (!check_pixel_count(image->name, total += (uint64_t)image->width * image->height, error))
            return false;
    }
    /* The scene's pixels are allocated only after every file has decoded, so a false header cannot claim them. */
    parallel_for(table->image_count, shrinks ? (table->image_count - 1) / MOST_DECODED_AT_ONCE + 1 : 1, find_pixels,
                 table);
    for (const struct table_image *image = table->images; image < end; image++)
        if (image->fault) {
            *error = *image->fault;
            return false;
        }
    scene->pixels = allocate(total, sizeof *scene->pixels);
    scene->pixel_count = total;
    parallel_for(table->image_count, 1, copy_pixels, &(struct pixel_copy){table->images, scene->pixels});
    for (const struct table_image *image = table->images; image < end; image++)
        APPEND(table->texture_cache->images, table->texture_cache->image_count, image->cached);
    return true;
}
