#include "coordinator/export/surroundings.h"

#include "common/parallel.h"
#include "coordinator/export/image.h"
#include "coordinator/export/rooms.h"
#include "coordinator/import/gltf/gltf.h"

enum { PROBE_WIDTH = 256, LEAST_SKY_WIDTH = 64, MOST_SKY_WIDTH = 2048 };

/* An equirectangular image of radiance. Its top is +Y, its middle -Z, and +X is to the right of that. */
struct panorama_export {
    const struct export_settings *settings;
    const struct primary_rays *rays; /* NULL for the sky alone */
    vec3 eye;
    uint32_t samples_along; /* each side of a pixel */
    struct exr_image image;
};

static vec3 radiance_at(const struct panorama_export *work, float x, float y)
{
    float around = 2 * PI * (x / (float)work->image.width - 0.5f), down = PI * y / (float)work->image.height;
    vec3 direction = {sinf(down) * sinf(around), cosf(down), -sinf(down) * cosf(around)};
    return work->rays
               ? xyz(primary_rays_trace(work->rays, (struct ray){work->eye, FAR, direction, ALPHA_SEED_OPAQUE_ONLY, 0}))
               : sky_radiance_towards(work->settings->baked->scene, direction);
}

static void draw_pixels(void *context, size_t first, size_t end)
{
    const struct panorama_export *work = context;
    uint32_t along = work->samples_along;
    for (size_t pixel = first; pixel < end; pixel++) {
        size_t x = pixel % work->image.width, y = pixel / work->image.width;
        vec3 sum = {0};
        for (uint32_t row = 0; row < along; row++)
            for (uint32_t column = 0; column < along; column++)
                sum = plus(sum, radiance_at(work, x + (column + 0.5f) / along, y + (row + 0.5f) / along));
        ((vec3 *)work->image.values)[pixel] = scaled(sum, work->settings->exposure / (along * along));
    }
}

/* Draws and writes an image, and adds its file and size to the manifest's entry. */
static bool write_panorama(struct panorama_export work, uint32_t width, const char *stem, struct staged_files *staged,
                           json_t *entry, struct error *error)
{
    enum encoding encoding = work.settings->engine->lacks_exr          ? ENCODING_KTX2
                             : work.settings->encoding == ENCODING_EXR ? ENCODING_EXR
                                                                       : ENCODING_EXR_HALF;
    work.image = image_create(width, width / 2, 3);
    parallel_for((size_t)width * work.image.height, 512, draw_pixels, &work);
    json_t *name = json_sprintf("%s.%s", stem, encoding_extension(encoding));
    struct bytes file = {0};
    bool written = image_encode(&work.image, encoding, &file, error)
                   && staged_files_write(staged, json_string_value(name), file.data, file.size, error);
    gltf_merge(entry, json_pack("{so si si}", "file", name, "width", width, "height", work.image.height));
    free(file.data);
    free(work.image.values);
    return written;
}

static bool write_sky(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                      struct error *error)
{
    const struct sky *sky = &settings->baked->scene->sky;
    json_object_del(manifest, "sky");
    if (!(largest(sky->radiance) > 0))
        return true;
    uint32_t width = LEAST_SKY_WIDTH;
    while (width < sky->width && width < MOST_SKY_WIDTH)
        width *= 2;
    json_t *entry = json_object();
    json_object_set_new(manifest, "sky", entry);
    const struct job *job = settings->baked->job;
    for (size_t i = 0; settings->groups && i < job->environment_count; i++)
        gltf_append(entry, "groups", json_text(job->environments[i].group ? job->environments[i].group : BASE_GROUP));
    struct panorama_export work = {settings,
                                   .samples_along = sky->width > width ? (sky->width + width - 1) / width : 2};
    return write_panorama(work, width, "sky", staged, entry, error);
}

static json_t *point_json(const struct model *model, vec3 point)
{
    return json_pack("[fff]", model->origin[0] + point.x, model->origin[1] + point.y, model->origin[2] + point.z);
}

static bool write_reflection(const struct export_settings *settings, const struct primary_rays *rays, struct room room,
                             struct staged_files *staged, json_t *reflections, struct error *error)
{
    const struct model *model = settings->baked->model;
    char *stem = text_format("reflection_%04zu", json_array_size(reflections));
    json_t *entry = json_pack("{so so so}", "position", point_json(model, room.position), "low",
                              point_json(model, room.box.low), "high", point_json(model, room.box.high));
    json_array_append_new(reflections, entry);
    struct panorama_export work = {settings, rays, room.position, .samples_along = 2};
    bool written = write_panorama(work, PROBE_WIDTH, stem, staged, entry, error);
    free(stem);
    return written;
}

bool surroundings_export(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                         struct error *error)
{
    if (!settings->engine->reflects)
        return true;
    json_t *reflections = json_array();
    json_object_set_new(manifest, "reflections", reflections);
    struct primary_rays rays;
    size_t count = 0;
    bool written = primary_rays_create(settings->baked, NULL, RENDER_LIT, &rays, error);
    struct room *rooms = written ? rooms_find(&rays, &count) : NULL;
    written = written && (!count || shading_add_unmapped(&rays.shading, error));
    for (size_t i = 0; i < count && written; i++)
        written = write_reflection(settings, &rays, rooms[i], staged, reflections, error);
    free(rooms);
    primary_rays_free(&rays);
    return written && write_sky(settings, staged, manifest, error);
}
