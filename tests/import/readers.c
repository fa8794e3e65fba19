#include "tests/import/readers.h"

#include <string.h>

#include "common/scene.h"
#include "coordinator/import/flat/ies.h"
#include "coordinator/import/scene_file.h"
#include "coordinator/job/tree.h"

static bool is_refusal(const struct error *error)
{
    return error->fault == FAULT_INPUT && error->message[0];
}

/* The archive keeps the checked tree, and must get the same job from it. */
static bool survives_archive(const struct job *job)
{
    struct job again = {0};
    struct error error;
    bool same = job_from_tree(job->tree, job->path, &again, &error) && json_equal(job->tree, again.tree);
    job_free(&again);
    return same;
}

bool feed_job(struct bytes text)
{
    struct error error = {0};
    struct source_lines lines = {0};
    struct job job = {0};
    json_t *tree = NULL;
    bool read = tree_parse("job", text, &tree, &lines, &error) && job_from_tree(tree, "job", &job, &error);
    json_decref(tree);
    lines_free(&lines);
    bool kept = read ? survives_archive(&job) : is_refusal(&error);
    job_free(&job);
    return kept;
}

static bool is_within(vec3 value, float low, float high)
{
    return value.x >= low && value.y >= low && value.z >= low && largest(value) <= high;
}

static bool is_unit(vec3 vector)
{
    return fabsf(length3(vector) - 1) < 1e-3f;
}

static bool corner_is_sound(const struct scene *scene, const struct surface *surface, uint32_t corner)
{
    if (corner >= scene->vertex_count || !is_within(scene->positions[corner], -FAR, FAR)
        || !(is_unit(scene->normals[corner]) || is_unit(scaled(scene->normals[corner], 1 / CARD_NORMAL_LENGTH))
             || length3(scene->normals[corner]) == 0))
        return false;
    uint32_t attribute = surface->attribute_offset + corner;
    return !(scene->materials[surface->material].flags & MATERIAL_HAS_ATTRIBUTES)
           || (attribute < scene->vertex_attribute_count
               && is_within(scene->vertex_attributes[attribute].colour, 0, 1));
}

static bool material_is_sound(const struct scene *scene, const struct material *material)
{
    for (const struct map *map = material->maps; map < material->maps + MAP_KINDS; map++)
        if (map->first_pixel + (uint64_t)map->width * map->height > scene->pixel_count)
            return false;
    return is_within(material->albedo, 0, 1) && is_within(material->emission, 0, FAR)
           && is_within((vec3){material->alpha, material->transmission, 0}, 0, 1);
}

bool scene_is_sound(const struct scene *scene)
{
    bool sound = scene->triangle_count;
    for (uint32_t i = 0; sound && i < scene->material_count; i++)
        sound = material_is_sound(scene, &scene->materials[i]);
    for (uint32_t i = 0; sound && i < 3 * scene->triangle_count; i++) {
        const struct triangle *triangle = &scene->triangles[i / 3];
        sound = triangle->surface < scene->surface_count
                && scene->surfaces[triangle->surface].material < scene->material_count
                && corner_is_sound(scene, &scene->surfaces[triangle->surface], triangle->corners[i % 3]);
    }
    for (uint32_t i = 0; sound && i < scene->light_count; i++) {
        const struct light *light = &scene->lights[i];
        sound = is_within(light->intensity, 0, FAR) && is_within(light->position, -FAR, FAR)
                && is_unit(light->direction) && is_unit(light->across) && light->cos_inner >= light->cos_outer;
    }
    return sound;
}

static bool can_be_read_again(const struct document *document)
{
    struct bytes glb = {0};
    struct document again = {0};
    struct error error;
    bool read = document_to_glb(document, &glb, &error) && document_from_glb("again", glb, &again, &error);
    document_free(&again);
    free(glb.data);
    return read;
}

bool feed_gltf(struct bytes file)
{
    struct error error = {0};
    struct warnings warnings = {.quiet = true};
    struct job job = {0};
    struct document document = {0};
    struct model model = {0};
    struct scene scene = {0};
    struct light_sources sources = {0};
    struct texture_cache texture_cache = {0};
    bool read = job_load("scene.glb", NULL, 0, &job, &error) && document_from_glb("scene", file, &document, &error)
                && model_build(&document, &job, &model, &warnings, &error)
                && flatten_surfaces(&document, &model, &job, &scene, &texture_cache, &warnings, &error)
                && flatten_lights(&document, &model, &job, &scene, &sources, &texture_cache, &warnings, &error);
    bool kept = read ? scene_is_sound(&scene) && can_be_read_again(&document) : is_refusal(&error);
    free(texture_cache.images);
    light_sources_free(&sources);
    scene_free(&scene);
    model_free(&model);
    document_free(&document);
    job_free(&job);
    warnings_free(&warnings);
    return kept;
}

bool feed_ies(struct bytes text)
{
    struct error error = {0};
    struct ies ies;
    char *closed = memcpy(allocate(text.size + 1, 1), text.data, text.size);
    bool read = ies_parse("lamp", closed, &ies, &error);
    free(closed);
    if (!read)
        return is_refusal(&error);
    struct profile grid = ies_grid(&ies);
    grid.rows = 19; /* for speed */
    float *values = allocate((size_t)grid.rows * grid.columns, sizeof *values);
    ies_resample(&ies, grid, values);
    bool sound = ies_tilt_factor(&ies, (vec3){0.6f, -0.8f, 0}) >= 0;
    for (uint32_t i = 0; i < grid.rows * grid.columns; i++)
        sound = sound && values[i] >= 0 && isfinite(values[i]);
    free(values);
    ies_free(&ies);
    return sound;
}
