#include "coordinator/export/groups.h"

#include "common/finish/sparse_lightmaps.h"
#include "common/parallel.h"
#include "coordinator/export/exposure.h"
#include "coordinator/export/image.h"
#include "coordinator/export/probes.h"
#include "coordinator/import/gltf/gltf.h"

enum { MOST_COLUMNS = 128, BLOCKS_PER_IMAGE = MOST_COLUMNS * MOST_COLUMNS }; /* No image is over 2,048 pixels a side. */

struct group_export {
    const struct export_settings *settings;
    struct staged_files *staged;
    size_t index;
    const struct sparse_lightmaps *light;
    float scale;   /* the lux of a pixel of 1 */
    json_t *entry; /* of the manifest */
    bool written;
    struct error error; /* if it was not */
};

/* Each group has its own scale, since the sun and a candle would not fit one half float. */
static float scale_of(const struct sparse_lightmaps *light)
{
    enum { STEP = 37 };
    float *values = NULL;
    size_t count = 0;
    for (size_t i = 0; i < light->block_count * TILE_AREA; i += STEP)
        if (largest(light->planes[0][i]) > 0)
            APPEND(values, count, largest(light->planes[0][i]));
    float lux = quantile(values, count, 0.99);
    free(values);
    return lux > 0 ? exp2f(roundf(log2f(lux))) : 1;
}

static struct exr_image image_of_blocks(const struct group_export *work, int plane, size_t first, size_t count)
{
    uint32_t columns = (uint32_t)ceil(sqrt((double)count));
    struct exr_image image = image_create(columns * TILE_SIDE, (count + columns - 1) / columns * TILE_SIDE, 3);
    for (size_t i = 0; i < count * TILE_AREA; i++) {
        size_t block = i / TILE_AREA, x = block % columns * TILE_SIDE + i % TILE_SIDE;
        size_t y = block / columns * TILE_SIDE + i % TILE_AREA / TILE_SIDE;
        ((vec3 *)image.values)[y * image.width + x] =
            scaled(work->light->planes[plane][first * TILE_AREA + i], 1 / work->scale);
    }
    return image;
}

/* Returns a page, a column, a row and a length, in blocks, for each run of blocks that lie side by side. */
static json_t *runs_of(const struct light_block *blocks, size_t count)
{
    json_t *runs = json_array();
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && blocks[end].page == blocks[first].page && blocks[end].y == blocks[first].y
               && blocks[end].x == blocks[end - 1].x + TILE_SIDE)
            end++;
        const size_t run[] = {blocks[first].page, blocks[first].x / TILE_SIDE, blocks[first].y / TILE_SIDE,
                              end - first};
        for (size_t i = 0; i < COUNT_OF(run); i++)
            json_array_append_new(runs, json_integer((json_int_t)run[i]));
    }
    return runs;
}

/* The directional layer has negative values, so it is always an EXR. So is light that would be in blocks, whose
 * errors would add up over the groups. */
static bool write_plane(struct group_export *work, int plane, size_t first, size_t count, json_t *entry)
{
    static const char *const stems[LIGHT_PLANES] = {"light", "directional_x", "directional_y", "directional_z"};
    enum encoding encoding = work->settings->encoding;
    encoding = (plane && encoding != ENCODING_EXR) || encoding_has_blocks(encoding) ? ENCODING_EXR_HALF : encoding;
    struct exr_image image = image_of_blocks(work, plane, first, count);
    json_t *name = json_sprintf("group_%03zu_%s_%04zu.%s", work->index, stems[plane], first / BLOCKS_PER_IMAGE,
                                encoding_extension(encoding));
    struct bytes file = {0};
    bool written = image_encode(&image, encoding, &file, &work->error)
                   && staged_files_write(work->staged, json_string_value(name), file.data, file.size, &work->error);
    if (plane)
        gltf_append(entry, "directional", name);
    else
        gltf_merge(entry, json_pack("{so si si}", "file", name, "width", image.width, "height", image.height));
    free(file.data);
    free(image.values);
    return written;
}

static json_t *probes_of(const struct group_export *work)
{
    struct baked_scene baked = *work->settings->baked;
    struct export_settings settings = *work->settings;
    baked.harmonics = baked.group_harmonics + work->index * baked.scene->probe_count * PROBE_TERMS;
    settings.baked = &baked, settings.exposure = 1 / work->scale;
    json_t *probes = probes_export(&settings), *harmonics = json_incref(json_object_get(probes, "sh"));
    json_decref(probes);
    return harmonics;
}

static void export_group(struct group_export *work)
{
    const struct sparse_lightmaps *light = work->light;
    json_t *details = json_pack("{s[] so*}", "runs", "sh", probes_of(work));
    json_t *name = json_sprintf("group_%03zu.json", work->index);
    work->entry = json_pack("{so sf so s[]}", "name", json_text(work->settings->baked->job->groups[work->index]),
                            "scale", work->scale, "file", name, "images");
    work->written = true;
    for (size_t first = 0; first < light->block_count; first += BLOCKS_PER_IMAGE) {
        size_t count = light->block_count - first < BLOCKS_PER_IMAGE ? light->block_count - first : BLOCKS_PER_IMAGE;
        json_t *image = json_object();
        for (int plane = 0; plane < LIGHT_PLANES && light->planes[plane]; plane++)
            work->written = work->written && write_plane(work, plane, first, count, image);
        gltf_append(work->entry, "images", image);
        gltf_append(details, "runs", runs_of(light->blocks + first, count));
    }
    work->written =
        work->written
        && staged_files_write_json(work->staged, json_string_value(name), json_incref(details), 0, &work->error);
    json_decref(details);
}

static void export_groups(void *works, size_t first, size_t end)
{
    for (struct group_export *work = (struct group_export *)works + first; first < end; first++, work++) {
        work->scale = scale_of(work->light);
        export_group(work);
    }
}

bool groups_export(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                   struct error *error)
{
    const struct lightmaps *lightmaps = settings->baked->lightmaps;
    struct group_export *works = allocate(lightmaps->group_count, sizeof *works);
    for (size_t i = 0; i < lightmaps->group_count; i++)
        works[i] = (struct group_export){settings, staged, i, .light = &lightmaps->groups[i]};
    parallel_for(lightmaps->group_count, 1, export_groups, works);
    bool written = true;
    for (const struct group_export *work = works; work < works + lightmaps->group_count; work++) {
        gltf_append(manifest, "groups", work->entry);
        if (written && !work->written)
            *error = work->error;
        written &= work->written;
    }
    free(works);
    return written;
}
