/* Writes and reads a bake's inputs: the job, the scene, the lamps and the sky. */
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "coordinator/archive/parts.h"

/* The sky is kept only as a background for pictures, so a large one is reduced. */
enum { WIDEST_BACKDROP = 2048 };

static const struct h5_row byte_row = {.element = ELEMENT_U8}, colour_row = {ELEMENT_F32, {3}};

/* A light with its place in the space of the scene's file. */
struct stored_lamp {
    struct light light;
    double position[3];
};

#define LAMP(name, member, ...) FIELD(struct stored_lamp, name, light.member, __VA_ARGS__)

static const struct h5_field lamp_fields[] = {
    LAMP("type", type, ELEMENT_U32),
    LAMP("intensity", intensity, ELEMENT_F32, {3}),
    FIELD(struct stored_lamp, "position", position, ELEMENT_F64, {3}),
    LAMP("direction", direction, ELEMENT_F32, {3}),
    LAMP("across", across, ELEMENT_F32, {3}),
    LAMP("size", size, ELEMENT_F32, {2}),
    LAMP("radius", radius, ELEMENT_F32),
    LAMP("range", range, ELEMENT_F32),
    LAMP("cos_inner", cos_inner, ELEMENT_F32),
    LAMP("cos_outer", cos_outer, ELEMENT_F32),
    LAMP("mask_channel", mask_channel, ELEMENT_U32),
    {0},
};
static const struct h5_table lamp_table = {"/lights", sizeof(struct stored_lamp), lamp_fields};

#define SKY(name, member, element) FIELD(struct sky, name, member, element)
static const struct h5_field sky_fields[] = {
    SKY("rotation", rotation, ELEMENT_F32), SKY("width", width, ELEMENT_U32), SKY("height", height, ELEMENT_U32), {0}};

/* Owned by the caller. */
static void write_job(struct h5_file *h5, const struct job *job)
{
    char *path = path_absolute(job->path);
    char *keys = json_dumps(job->tree, JSON_COMPACT);
    h5_enter_group(h5, "/job");
    texts_write(h5, "path", &path, 1);
    texts_write(h5, "keys", &keys, 1);
    free(keys);
    free(path);
}

static void write_document(struct h5_file *h5, const struct document *document)
{
    struct bytes glb = {0};
    struct error error;
    h5_enter_group(h5, "/scene");
    if (document_to_glb(document, &glb, &error))
        h5_write(h5, "glb", byte_row, glb.size, glb.data);
    else
        h5_fail(h5, "%s", error.message);
    free(glb.data);
}

static void write_sources(struct h5_file *h5, const struct document *document)
{
    char **paths = allocate(document->source_count, sizeof *paths);
    for (size_t i = 0; i < document->source_count; i++)
        paths[i] = path_absolute(document->sources[i]);
    texts_write(h5, "files", paths, document->source_count);
    for (size_t i = 0; i < document->source_count; i++)
        free(paths[i]);
    free(paths);
}

static void write_lamps(struct h5_file *h5, const struct scene *scene, const double origin[3])
{
    struct stored_lamp *lamps = allocate(scene->light_count, sizeof *lamps);
    for (uint32_t i = 0; i < scene->light_count; i++) {
        vec3 at = scene->lights[i].position;
        lamps[i] = (struct stored_lamp){plain_lamp(scene, &scene->lights[i]),
                                        {origin[0] + at.x, origin[1] + at.y, origin[2] + at.z}};
    }
    table_write(h5, &lamp_table, lamps, scene->light_count);
    free(lamps);
}

/* The mean of the sky's pixels under one of the backdrop's. */
static vec3 backdrop_pixel(const struct sky_image *image, const struct sky *backdrop, size_t x, size_t y)
{
    const struct sky *sky = &image->sky;
    size_t left = x * sky->width / backdrop->width, right = (x + 1) * sky->width / backdrop->width;
    size_t top = y * sky->height / backdrop->height, bottom = (y + 1) * sky->height / backdrop->height;
    vec3 sum = {0};
    for (size_t row = top; row < bottom; row++)
        for (size_t column = left; column < right; column++)
            sum = plus(sum, image->pixels[row * sky->width + column]);
    return scaled(sum, 1.0f / (float)((right - left) * (bottom - top)));
}

static void write_sky(struct h5_file *h5, struct sky_image image)
{
    struct sky backdrop = image.sky;
    while (backdrop.width > WIDEST_BACKDROP) {
        backdrop.width /= 2;
        backdrop.height -= backdrop.height / 2;
    }
    vec3 *pixels = allocate((size_t)backdrop.width * backdrop.height, sizeof *pixels);
    for (size_t y = 0; y < backdrop.height; y++)
        for (size_t x = 0; x < backdrop.width; x++)
            pixels[y * backdrop.width + x] = backdrop_pixel(&image, &backdrop, x, y);
    h5_enter_group(h5, "/environment");
    h5_write_record(h5, sky_fields, &backdrop);
    h5_write(h5, "radiance", colour_row, 1, &backdrop.radiance);
    if (backdrop.width)
        h5_write(h5, "image", (struct h5_row){ELEMENT_F32, {backdrop.width, 3}}, backdrop.height, pixels);
    free(pixels);
}

void inputs_write(struct h5_file *h5, const struct imported_scene *imported)
{
    write_job(h5, imported->job);
    write_document(h5, imported->document);
    write_sources(h5, imported->document);
    write_lamps(h5, imported->scene, imported->model->origin);
    write_sky(h5, sky_of_scene(imported->scene));
    for (size_t group = 0; imported->job->group_count > 1 && group < imported->job->group_count; group++) {
        enter_part(h5, imported->job, group);
        write_sky(h5, imported->sources->skies[group]);
    }
    leave_part(h5);
}

struct bytes archive_read_glb(struct archive *archive)
{
    struct h5_file *h5 = archive->h5;
    h5_enter_group(h5, "/scene");
    size_t size = h5_count(h5, "glb");
    return (struct bytes){h5_read(h5, "glb", byte_row, size), size};
}

void archive_read_source_paths(struct archive *archive, struct document *document)
{
    struct h5_file *h5 = archive->h5;
    struct warnings paths = {.quiet = true};
    h5_enter_group(h5, "/scene");
    if (h5_has(h5, "files"))
        texts_read(h5, "files", &paths);
    document->sources = paths.texts;
    document->source_count = paths.count;
}

static bool is_same_path(const char *stored, const char *path)
{
    char *absolute = path_absolute(path);
    bool same = strcmp(stored, absolute) == 0;
    free(absolute);
    return same;
}

static bool has_document(struct archive *archive, const struct document *document)
{
    struct document stored = {0};
    struct bytes old = archive_read_glb(archive), new = {0};
    archive_read_source_paths(archive, &stored);
    bool same = archive_is_ok(archive) && document_to_glb(document, &new, &(struct error){0})
                && old.size == new.size &&memcmp(old.data, new.data, new.size) == 0;
    for (size_t i = 0; same && i < document->source_count; i++) {
        same = false;
        for (size_t k = 0; !same && k < stored.source_count; k++)
            same = is_same_path(stored.sources[(i + k) % stored.source_count], document->sources[i]);
    }
    document_free(&stored);
    free(old.data);
    free(new.data);
    return same;
}

/* The order of the keys counts, since it is that of the scenarios. */
static bool has_job(const struct summary *summary, const struct job *job)
{
    char *old = json_dumps(summary->job_tree, JSON_COMPACT), *new = json_dumps(job->tree, JSON_COMPACT);
    bool same = old && new &&strcmp(old, new) == 0 && is_same_path(summary->job_path, job->path);
    free(old);
    free(new);
    return same;
}

bool archive_has_inputs(struct archive *archive, const struct imported_scene *imported)
{
    return archive_is_ok(archive) && has_job(&archive->summary, imported->job)
           && has_document(archive, imported->document);
}

static void read_lamps(struct h5_file *h5, struct scene *scene, const double origin[3])
{
    size_t count;
    struct stored_lamp *lamps = table_read(h5, &lamp_table, &count);
    scene->lights = allocate(count, sizeof *scene->lights);
    scene->light_count = count;
    for (size_t i = 0; i < count; i++) {
        struct light *light = &scene->lights[i];
        const double *at = lamps[i].position;
        *light = lamps[i].light;
        light->position = (vec3){at[0] - origin[0], at[1] - origin[1], at[2] - origin[2]};
        if (light->type > LIGHT_DISC || (light->mask_channel > DRAWN_OFF_LIGHTMAPS && light->mask_channel != NONE))
            h5_fail_damaged(h5, "type", "or mask_channel is out of range");
    }
    free(lamps);
}

static void read_sky(struct h5_file *h5, struct sky_image *image)
{
    struct sky *sky = &image->sky;
    image->owns_pixels = true;
    h5_enter_group(h5, "/environment");
    h5_read_record(h5, sky_fields, sky);
    zero_non_finite(&sky->rotation, 1);
    vec3 *radiance = h5_read(h5, "radiance", colour_row, 1);
    zero_non_finite(radiance, 3);
    sky->radiance = radiance ? *radiance : (vec3){0};
    free(radiance);
    if (!sky->width)
        return;
    if (!sky->height)
        h5_fail_damaged(h5, "height", "is 0");
    image->pixels = h5_read(h5, "image", (struct h5_row){ELEMENT_F32, {sky->width, 3}}, sky->height);
    zero_non_finite(image->pixels, (size_t)3 * sky->width * sky->height);
}

void archive_read_lights(struct archive *archive, const double origin[3], struct scene *scene)
{
    struct sky_image sky = {0};
    read_lamps(archive->h5, scene, origin);
    read_sky(archive->h5, &sky);
    scene_set_sky(scene, &sky);
}

void archive_read_skies(struct archive *archive, const struct job *job, const struct scene *scene,
                        struct light_sources *sources)
{
    if (job->group_count == 1)
        sources->skies[0] = sky_of_scene(scene);
    for (size_t group = 0; job->group_count > 1 && group < job->group_count; group++) {
        enter_part(archive->h5, job, group);
        read_sky(archive->h5, &sources->skies[group]);
    }
    leave_part(archive->h5);
}
