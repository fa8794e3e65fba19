#include "coordinator/export/pages.h"

#include <assert.h>

#include "common/parallel.h"
#include "coordinator/export/block_page.h"
#include "coordinator/export/exposure.h"
#include "coordinator/export/image.h"
#include "coordinator/export/normals.h"
#include "coordinator/import/gltf/gltf.h"

struct page_export {
    const struct export_settings *settings;
    struct staged_files *staged;
    const struct lightmap *page;
    uint32_t index;
    size_t area;
    vec3 *normals; /* owned; NULL unless a directional form needs them */
    json_t *entry; /* of the manifest */
    bool written;
    struct error error; /* if it was not */
};

static struct exr_image scaled_image(const struct lightmap *page, const vec3 *colours, float factor)
{
    struct exr_image image = image_create(page->width, page->height, 3);
    for (size_t i = 0; i < (size_t)page->width * page->height; i++)
        ((vec3 *)image.values)[i] = scaled(colours[i], factor);
    return image;
}

/* Writes an image in an encoding, or by default as plain PNG, and names it in the manifest's list or field `key`. */
static bool put(struct page_export *work, const char *key, const char *stem, const struct exr_image *image,
                enum encoding encoding, struct error *error)
{
    bool plain = encoding == ENCODING_DEFAULT;
    struct bytes file = plain ? image_to_bytes(image, FORMAT_PNG) : (struct bytes){0};
    json_t *name = json_sprintf("%s_%04u.%s", stem, work->index, plain ? "png" : encoding_extension(encoding));
    bool written = (plain || image_encode(image, encoding, &file, error))
                   && staged_files_write(work->staged, json_string_value(name), file.data, file.size, error);
    if (json_is_array(json_object_get(work->entry, key)))
        gltf_append(work->entry, key, name);
    else
        json_object_set_new(work->entry, key, name);
    free(file.data);
    return written;
}

static float unit_factor(const struct export_settings *settings)
{
    return settings->exposure / (settings->engine->over_pi ? PI : 1);
}

/* Returns the mean direction d that light comes from, which is no longer than 1, for one colour channel or with NONE
 * for all. Engines light a normal m in proportion to 1 + d.m, which must give the texel's own light at its own
 * normal. */
static vec3 mean_direction(const struct lightmap *page, size_t pixel, uint32_t channel)
{
    assert(page->directional[0]);
    vec3 share = channel == NONE ? splat(1) : (vec3){channel == 0, channel == 1, channel == 2};
    vec3 sum = {dot3(page->directional[0][pixel], share), dot3(page->directional[1][pixel], share),
                dot3(page->directional[2][pixel], share)};
    float light = greater(dot3(page->irradiance[pixel], share), length3(sum));
    return light > 0 ? (vec3){sum.x / light, sum.y / light, sum.z / light} : splat(0);
}

static float own_response(const struct page_export *work, size_t pixel, vec3 direction)
{
    return greater(1 + dot3(direction, work->normals[pixel]), 0.5f);
}

/* Writes the page in an encoding with blocks, and describes the file in `entry`. */
static bool put_blocks(struct page_export *work, const struct mipmaps *mipmaps, const char *stem,
                       enum encoding encoding, json_t *entry, struct error *error)
{
    struct block_error loss;
    struct bytes file = block_page_encode(mipmaps, encoding, work->settings->engine->over_pi ? 1 : PI, &loss);
    json_t *name = json_sprintf("%s_%04u.ktx2", stem, work->index);
    bool written = staged_files_write(work->staged, json_string_value(name), file.data, file.size, error);
    gltf_merge(entry,
               json_pack("{so sf}", "file", name, "rms_error", sqrt(loss.squares / fmax((double)loss.count, 1))));
    free(file.data);
    return written;
}

/* A browser may read either encoding with blocks, or neither. */
static bool put_fallbacks(struct page_export *work, const struct mipmaps *mipmaps, struct error *error)
{
    enum encoding other = work->settings->encoding == ENCODING_BC6H ? ENCODING_ASTC : ENCODING_BC6H;
    struct page_export half = *work;
    json_t *entry = json_pack("{ss}", "encoding", encoding_name(other));
    half.entry = json_pack("{ss}", "encoding", encoding_name(ENCODING_EXR_HALF));
    json_object_set_new(work->entry, "fallbacks", json_pack("[oo]", entry, half.entry));
    return put_blocks(work, mipmaps, "fallback", other, entry, error)
           && put(&half, "file", "fallback", &mipmaps->levels->image, ENCODING_EXR_HALF, error);
}

static bool put_with_mipmaps(struct page_export *work, const struct exr_image *image, struct error *error)
{
    const struct export_settings *settings = work->settings;
    struct mipmaps mipmaps = mipmaps_create(settings->baked->layout, work->index, image);
    uint32_t clean = mipmaps_clean_levels(settings->baked->job->padding);
    json_object_set_new(work->entry, "clean_levels", json_integer(clean < mipmaps.count ? clean : mipmaps.count));
    bool written = put_blocks(work, &mipmaps, "lightmap", settings->encoding, work->entry, error)
                   && (!settings->engine->needs_fallbacks || put_fallbacks(work, &mipmaps, error));
    mipmaps_free(&mipmaps);
    return written;
}

static bool put_colour(struct page_export *work, struct error *error)
{
    struct exr_image image = scaled_image(work->page, work->page->irradiance, unit_factor(work->settings));
    if (work->normals && work->settings->engine->directional == DIRECTIONAL_GODOT)
        for (size_t i = 0; i < 3 * work->area; i++)
            image.values[i] /= own_response(work, i / 3, mean_direction(work->page, i / 3, i % 3));
    bool written = encoding_has_blocks(work->settings->encoding)
                       ? put_with_mipmaps(work, &image, error)
                       : put(work, "file", "lightmap", &image, work->settings->encoding, error);
    free(image.values);
    return written;
}

/* Godot's light is colour * (1 + 4 (2 texel - 1).normal), over three images. */
static bool put_axis(struct page_export *work, uint32_t axis, struct error *error)
{
    static const char *const stems[] = {"directional_x", "directional_y", "directional_z"};
    struct exr_image image = scaled_image(work->page, work->page->directional[axis], unit_factor(work->settings));
    if (work->settings->engine->directional == DIRECTIONAL_GODOT)
        for (size_t i = 0; i < 3 * work->area; i++)
            image.values[i] = 0.5f + component(mean_direction(work->page, i / 3, i % 3), axis) / 8;
    enum encoding encoding = work->settings->encoding == ENCODING_EXR ? ENCODING_EXR : ENCODING_EXR_HALF;
    bool written = put(work, "directional", stems[axis], &image, encoding, error);
    free(image.values);
    return written;
}

/* Unity's light is colour * (normal.(xyz - 0.5) + 0.5) / w. Babylon.js gets the same image in glTF's axes. */
static bool put_unity_direction(struct page_export *work, struct error *error)
{
    struct exr_image image = image_create(work->page->width, work->page->height, 4);
    for (size_t i = 0; i < work->area; i++) {
        vec3 d = mean_direction(work->page, i, NONE);
        float x = work->settings->engine->unity_axes ? -d.x : d.x;
        ((vec4 *)image.values)[i] = scaled4((vec4){1 + x, 1 + d.y, 1 + d.z, own_response(work, i, d)}, 0.5f);
    }
    bool written = put(work, "directional", "directional", &image, ENCODING_DEFAULT, error);
    free(image.values);
    return written;
}

static bool put_directional(struct page_export *work, struct error *error)
{
    json_object_set_new(work->entry, "directional", json_array());
    if (work->settings->engine->directional == DIRECTIONAL_UNITY)
        return put_unity_direction(work, error);
    return put_axis(work, 0, error) && put_axis(work, 1, error) && put_axis(work, 2, error);
}

static bool put_fractions(struct page_export *work, const char *name, void *values, uint32_t channels,
                          struct error *error)
{
    struct exr_image image = {work->page->width, work->page->height, channels, values};
    return !values || put(work, name, name, &image, ENCODING_DEFAULT, error);
}

static void export_page(struct page_export *work)
{
    const struct lightmap *page = work->page;
    struct error *error = &work->error;
    if (page->directional[0] && work->settings->engine->directional != DIRECTIONAL_RAW)
        work->normals = page_normals(work->settings->baked, work->index);
    work->entry = json_pack("{si si}", "width", page->width, "height", page->height);
    work->written = put_colour(work, error) && (!page->directional[0] || put_directional(work, error))
                    && put_fractions(work, "shadowmask", page->shadowmask, 4, error)
                    && put_fractions(work, "occlusion", page->occlusion, 1, error);
    free(work->normals);
}

static void export_pages(void *works, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        export_page((struct page_export *)works + i);
}

/* A few pages are exported at a time, which bounds the memory that their copies take. */
bool pages_export(const struct export_settings *settings, struct staged_files *staged, json_t *lightmaps,
                  struct error *error)
{
    enum { PAGES_AT_ONCE = 8 };
    const struct lightmaps *all = settings->baked->lightmaps;
    bool written = true;
    for (uint32_t first = 0, count; first < all->page_count && written; first += count) {
        struct page_export works[PAGES_AT_ONCE];
        for (count = 0; count < PAGES_AT_ONCE && first + count < all->page_count; count++) {
            const struct lightmap *page = all->pages + first + count;
            works[count] =
                (struct page_export){settings, staged, page, first + count, .area = (size_t)page->width * page->height};
        }
        parallel_for(count, 1, export_pages, works);
        for (const struct page_export *work = works; work < works + count; work++) {
            json_array_append_new(lightmaps, work->entry);
            if (written && !work->written)
                *error = work->error;
            written &= work->written;
        }
    }
    return written;
}

static json_int_t embed_page(const struct lightmap *page, float white, struct document *output)
{
    struct exr_image image = scaled_image(page, page->irradiance, 1 / white);
    for (size_t i = 0; i < 3 * (size_t)page->width * page->height; i++)
        image.values[i] = linear_to_srgb(image.values[i]);
    struct bytes png = image_to_bytes(&image, FORMAT_PNG);
    json_int_t index = image_append(output, png);
    free(png.data);
    free(image.values);
    return index;
}

/* glTF has eight-bit images only. A few glaring texels beside a lamp are clipped, or they would take all the range. */
json_t *pages_embed(const struct export_settings *settings, struct document *output)
{
    enum { LINEAR = 9729, CLAMP = 33071 };
    const struct lightmaps *lightmaps = settings->baked->lightmaps;
    float white = greater(lightmaps_quantile(lightmaps, 0.999), 1e-30f);
    json_int_t sampler = gltf_append(
        output->root, "samplers",
        json_pack("{si si si si}", "magFilter", LINEAR, "minFilter", LINEAR, "wrapS", CLAMP, "wrapT", CLAMP));
    json_t *extensions = json_array();
    for (size_t i = 0; i < lightmaps->page_count; i++) {
        json_t *texture =
            json_pack("{sI sI}", "source", embed_page(lightmaps->pages + i, white, output), "sampler", sampler);
        json_array_append_new(extensions,
                              json_pack("{sI si sf}", "index", gltf_append(output->root, "textures", texture),
                                        "texCoord", 1, "intensity", white * settings->exposure));
    }
    return extensions;
}
