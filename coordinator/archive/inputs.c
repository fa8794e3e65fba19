#include <unistd.h>

#include "coordinator/archive/parts.h"

/* The sky is kept only as a background for pictures, so a large one is reduced. */
enum { WIDEST_BACKDROP = 2048 };

static const struct row byte_row = {.cell = CELL_U8}, colour_row = {CELL_F32, {3}};

/* A light with its place in the space of the scene's file. */
struct stored_lamp {
    struct light light;
    double position[3];
};

#define LAMP(name, member, ...) FIELD(struct stored_lamp, name, light.member, __VA_ARGS__)

static const struct field lamp_fields[] = {
    LAMP("type", type, CELL_U32),
    LAMP("intensity", intensity, CELL_F32, {3}),
    FIELD(struct stored_lamp, "position", position, CELL_F64, {3}),
    LAMP("direction", direction, CELL_F32, {3}),
    LAMP("across", across, CELL_F32, {3}),
    LAMP("size", size, CELL_F32, {2}),
    LAMP("radius", radius, CELL_F32),
    LAMP("range", range, CELL_F32),
    LAMP("cos_inner", cos_inner, CELL_F32),
    LAMP("cos_outer", cos_outer, CELL_F32),
    LAMP("mask_channel", mask_channel, CELL_U32),
    {0},
};
static const struct table lamp_table = {"/lights", sizeof(struct stored_lamp), lamp_fields};

#define SKY(name, member, cell) FIELD(struct sky, name, member, cell)
static const struct field sky_fields[] = {
    SKY("rotation", rotation, CELL_F32), SKY("width", width, CELL_U32), SKY("height", height, CELL_U32), {0}};

/* Owned by the caller. */
static char *absolute_path(const char *path)
{
    char *folder = path[0] == '/' ? NULL : get_current_dir_name();
    char *absolute = text_format("%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    return absolute;
}

static void write_job(struct store *store, const struct job *job)
{
    char *path = absolute_path(job->path);
    char *keys = json_dumps(job->tree, JSON_COMPACT);
    store_enter(store, "/job");
    texts_write(store, "path", &path, 1);
    texts_write(store, "keys", &keys, 1);
    free(keys);
    free(path);
}

static void write_document(struct store *store, const struct document *document)
{
    struct bytes glb = {0};
    struct error error;
    store_enter(store, "/scene");
    if (document_to_glb(document, &glb, &error))
        store_write(store, "glb", byte_row, glb.size, glb.data);
    else
        store_refuse(store, "%s", error.message);
    free(glb.data);
}

static void write_sources(struct store *store, const struct document *document)
{
    char **paths = allocate(document->source_count, sizeof *paths);
    for (size_t i = 0; i < document->source_count; i++)
        paths[i] = absolute_path(document->sources[i]);
    texts_write(store, "files", paths, document->source_count);
    for (size_t i = 0; i < document->source_count; i++)
        free(paths[i]);
    free(paths);
}

static void write_lamps(struct store *store, const struct scene *scene, const double origin[3])
{
    struct stored_lamp *lamps = allocate(scene->light_count, sizeof *lamps);
    for (uint32_t i = 0; i < scene->light_count; i++) {
        vec3 at = scene->lights[i].position;
        lamps[i] = (struct stored_lamp){plain_lamp(scene, &scene->lights[i]),
                                        {origin[0] + at.x, origin[1] + at.y, origin[2] + at.z}};
    }
    table_write(store, &lamp_table, lamps, scene->light_count);
    free(lamps);
}

/* The mean of the sky's pixels under one of the backdrop's. */
static vec3 backdrop_pixel(const struct scene *scene, const struct sky *backdrop, size_t x, size_t y)
{
    const struct sky *sky = &scene->sky;
    size_t left = x * sky->width / backdrop->width, right = (x + 1) * sky->width / backdrop->width;
    size_t top = y * sky->height / backdrop->height, bottom = (y + 1) * sky->height / backdrop->height;
    vec3 sum = {0};
    for (size_t row = top; row < bottom; row++)
        for (size_t column = left; column < right; column++)
            sum = plus(sum, scene->sky_pixels[row * sky->width + column]);
    return scaled(sum, 1.0f / (float)((right - left) * (bottom - top)));
}

static void write_sky(struct store *store, const struct scene *scene)
{
    struct sky backdrop = scene->sky;
    while (backdrop.width > WIDEST_BACKDROP) {
        backdrop.width /= 2;
        backdrop.height -= backdrop.height / 2;
    }
    vec3 *pixels = allocate((size_t)backdrop.width * backdrop.height, sizeof *pixels);
    for (size_t y = 0; y < backdrop.height; y++)
        for (size_t x = 0; x < backdrop.width; x++)
            pixels[y * backdrop.width + x] = backdrop_pixel(scene, &backdrop, x, y);
    store_enter(store, "/environment");
    store_write_record(store, sky_fields, &backdrop);
    store_write(store, "radiance", colour_row, 1, &backdrop.radiance);
    if (backdrop.width)
        store_write(store, "image", (struct row){CELL_F32, {backdrop.width, 3}}, backdrop.height, pixels);
    free(pixels);
}

void inputs_write(struct store *store, const struct imported_scene *imported)
{
    write_job(store, imported->job);
    write_document(store, imported->document);
    write_sources(store, imported->document);
    write_lamps(store, imported->scene, imported->model->origin);
    write_sky(store, imported->scene);
}

struct bytes archive_read_glb(struct archive *archive)
{
    struct store *store = archive->store;
    store_enter(store, "/scene");
    size_t size = store_count(store, "glb");
    return (struct bytes){store_read(store, "glb", byte_row, size), size};
}

void archive_read_source_paths(struct archive *archive, struct document *document)
{
    struct store *store = archive->store;
    struct warnings paths = {.quiet = true};
    store_enter(store, "/scene");
    if (store_has(store, "files"))
        texts_read(store, "files", &paths);
    document->sources = paths.texts;
    document->source_count = paths.count;
}

static void read_lamps(struct store *store, struct scene *scene, const double origin[3])
{
    size_t count;
    struct stored_lamp *lamps = table_read(store, &lamp_table, &count);
    scene->lights = allocate(count, sizeof *scene->lights);
    scene->light_count = count;
    for (size_t i = 0; i < count; i++) {
        struct light *light = &scene->lights[i];
        const double *at = lamps[i].position;
        *light = lamps[i].light;
        light->position = (vec3){at[0] - origin[0], at[1] - origin[1], at[2] - origin[2]};
        if (light->type > LIGHT_DISC || (light->mask_channel >= 4 && light->mask_channel != NONE))
            store_reject(store, "type", "or mask_channel is out of range");
    }
    free(lamps);
}

static void read_sky(struct store *store, struct scene *scene)
{
    struct sky *sky = &scene->sky;
    store_enter(store, "/environment");
    store_read_record(store, sky_fields, sky);
    floats_tame(&sky->rotation, 1);
    vec3 *radiance = store_read(store, "radiance", colour_row, 1);
    floats_tame(radiance, 3);
    sky->radiance = radiance ? *radiance : (vec3){0};
    free(radiance);
    if (!sky->width)
        return;
    if (!sky->height)
        store_reject(store, "height", "is 0");
    scene->sky_pixels = store_read(store, "image", (struct row){CELL_F32, {sky->width, 3}}, sky->height);
    scene->sky_pixel_count = sky->width * sky->height;
    floats_tame(scene->sky_pixels, 3 * (size_t)scene->sky_pixel_count);
}

void archive_read_lights(struct archive *archive, const double origin[3], struct scene *scene)
{
    read_lamps(archive->store, scene, origin);
    read_sky(archive->store, scene);
}
