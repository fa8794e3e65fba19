#include "coordinator/import/identity.h"

#include <string.h>
#include <xxhash.h>

/* These give the part of the identity that each of the scene's arrays belongs to. A new array does not compile until
 * it has one. */
#define PART_OF_positions geometry
#define PART_OF_normals geometry
#define PART_OF_triangles geometry
#define PART_OF_surfaces geometry
#define PART_OF_prototype_positions geometry
#define PART_OF_prototype_normals geometry
#define PART_OF_prototype_triangles geometry
#define PART_OF_prototypes geometry
#define PART_OF_instances geometry
#define PART_OF_vertex_attributes materials
#define PART_OF_materials materials
#define PART_OF_material_bounces materials
#define PART_OF_light_bounces lights
#define PART_OF_light_links lights
#define PART_OF_emitter_links lights
#define PART_OF_link_sets lights
#define PART_OF_btdfs materials
#define PART_OF_btdf_uvs materials
#define PART_OF_pixels materials
#define PART_OF_lights lights
#define PART_OF_profile_values lights
#define PART_OF_sky_pixels environment
#define PART_OF_probes probes

static void mix(uint64_t *hash, const void *data, size_t size)
{
    *hash = XXH3_64bits_withSeed(data, data ? size : 0, *hash);
}

#define MIX(hash, value) mix(hash, &(value), sizeof(value))

/* Hashes everything that the atlas is made from. */
static uint64_t hash_layout(const struct model *model, const struct job *job)
{
    uint64_t hash = 0;
    const double settings[] = {job->texels_per_unit, job->texels_per_unit ? 0 : job->max_pages, job->lightmap_size,
                               job->padding};
    MIX(&hash, settings);
    for (size_t i = 0; i < model->primitive_count; i++) {
        const struct primitive *primitive = &model->primitives[i];
        MIX(&hash, primitive->mesh);
        MIX(&hash, primitive->index);
        size_t own_vertices = primitive->shares_vertices ? 0 : primitive->vertex_count;
        mix(&hash, primitive->positions, own_vertices * sizeof(vec3));
        mix(&hash, primitive->normals, own_vertices * sizeof(vec3));
        mix(&hash, primitive->lightmap_uvs, own_vertices * sizeof(vec2));
        mix(&hash, primitive->corners, primitive->triangle_count * sizeof(uint32_t[3]));
    }
    for (size_t i = 0; i < model->instance_count; i++) {
        const struct instance *instance = &model->instances[i];
        const double rules[] = {instance->node, instance->primitive, instance->lightmapped, instance->texel_scale,
                                instance->uvs};
        MIX(&hash, rules);
        MIX(&hash, instance->matrix);
        if (instance->page_set)
            MIX(&hash, instance->page_set);
    }
    return hash;
}

/* Mixing in an empty array changes a hash. Those of BTDFs, bounce scales, links and instances are left out where they
 * are empty, so that the archives of version 1.0.0, which had none, resume. */
static bool is_hashed(const struct scene *scene, const void *array, uint32_t count)
{
    bool is_newer = array == &scene->btdfs || array == &scene->btdf_uvs || array == &scene->material_bounces
                    || array == &scene->light_bounces;
#define NOTE_NEWER(type, name, count) is_newer |= array == &scene->name;
    INSTANCE_ARRAYS(NOTE_NEWER)
    LINK_ARRAYS(NOTE_NEWER)
#undef NOTE_NEWER
    return count || !is_newer;
}

/* Version 1.0.0 let the cone, range, profile or shape of such a light darken the shadowmask, so its sums must not be
 * added to. */
static bool has_shaped_mixed_light(const struct scene *scene)
{
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++)
        if (light->mask_channel != NONE && light->type != LIGHT_SUN
            && (light->type != LIGHT_POINT || light->range > 0 || light->profile.rows))
            return true;
    return false;
}

/* This has a hash of its own because the flat scene does not say which surfaces are double-sided. The result is
 * never 0. */
static uint64_t hash_double_sided(const struct model *model)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < model->instance_count; i++)
        if (model->instances[i].lightmapped && model->primitives[model->instances[i].primitive].double_sided)
            MIX(&hash, i);
    return hash | 1;
}

static uint64_t hash_groups(const struct imported_scene *imported)
{
    const struct light_sources *sources = imported->sources;
    uint64_t hash = 0;
    for (size_t i = 0; i < sources->group_count; i++) {
        const struct sky_image *sky = &sources->skies[i];
        mix(&hash, imported->job->groups[i], strlen(imported->job->groups[i]));
        MIX(&hash, sky->sky);
        mix(&hash, sky->pixels, sizeof(vec3) * sky->sky.width * sky->sky.height);
    }
    mix(&hash, sources->light_groups, imported->scene->light_count * sizeof(uint32_t));
    mix(&hash, sources->material_groups, imported->scene->material_count * sizeof(uint32_t));
    return hash | 1;
}

uint64_t light_files_hash(const struct imported_scene *imported)
{
    const struct scene *scene = imported->scene;
    uint64_t hash = 0;
    if (scene->profile_value_count)
        mix(&hash, scene->profile_values, scene->profile_value_count * sizeof(float));
    for (const struct light *light = scene->lights; light < scene->lights + scene->light_count; light++)
        if (light->cookie.width)
            mix(&hash, scene->pixels + light->cookie.first_pixel,
                sizeof(uint32_t) * light->cookie.width * light->cookie.height);
    const struct light_sources *sources = imported->sources;
    for (const struct sky_image *sky = sources->skies; sky < sources->skies + sources->group_count; sky++)
        if (sky->pixels)
            mix(&hash, sky->pixels, sizeof(vec3) * sky->sky.width * sky->sky.height);
    return hash;
}

struct identity identity_of(const struct imported_scene *imported)
{
    const struct scene *scene = imported->scene;
    struct identity identity = {.layout = hash_layout(imported->model, imported->job),
                                .sides = hash_double_sided(imported->model),
                                .groups = imported->job->group_count > 1 ? hash_groups(imported) : 0};
#define MIX_ARRAY(type, name, count)                  \
    if (is_hashed(scene, &scene->name, scene->count)) \
        mix(&identity.PART_OF_##name, scene->name, scene->count * sizeof(type));
    SCENE_ARRAYS(MIX_ARRAY)
#undef MIX_ARRAY
    identity.lights += has_shaped_mixed_light(scene);
    MIX(&identity.environment, scene->sky);
    struct settings hashed = scene->settings;
    hashed.occluder_cache = CHOICE_AUTO;
    MIX(&identity.settings, hashed);
    return identity;
}

bool identity_equal(const struct identity *a, const struct identity *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static void add_word(char **list, const char *word)
{
    char *longer = *list ? text_format("%s, %s", *list, word) : text_format("%s", word);
    free(*list);
    *list = longer;
}

static bool leaves_sums_alone(const char *key)
{
    static const char *const keys[] = {"samples", "target_error", "denoise", "occluder_cache", "views", "scenarios"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(key, keys[i]) == 0)
            return true;
    return false;
}

/* Lists the job keys that differ and can affect the sums, or returns NULL if there are none. */
static char *changed_keys(const json_t *old_job, const json_t *new_job)
{
    char *list = NULL;
    json_t *both = json_copy((json_t *)old_job), *value;
    json_object_update(both, (json_t *)new_job);
    const char *key;
    json_object_foreach (both, key, value) {
        if (!leaves_sums_alone(key) && !json_equal(json_object_get(old_job, key), json_object_get(new_job, key)))
            add_word(&list, key);
    }
    json_decref(both);
    return list;
}

char *identity_changes(const struct identity *old, const json_t *old_job, const struct identity *new,
                       const json_t *new_job)
{
    char *parts = NULL, *keys = changed_keys(old_job, new_job);
#define NAME_PART(name)         \
    if (old->name != new->name) \
        add_word(&parts, #name);
    IDENTITY_PARTS(NAME_PART)
    if (old->sides != new->sides && (old->sides || !parts))
        add_word(&parts, "double-sided surfaces");
    if (old->cached != new->cached && !parts)
        add_word(&parts, "settings");
    if (old->groups != new->groups)
        add_word(&parts, "groups");
    if (old->updates != new->updates && !parts)
        add_word(&parts, "it came from updates");
#undef NAME_PART
    char *text = text_format("%s%s%s", parts ? parts : "nothing", keys ? "; job keys: " : "", keys ? keys : "");
    free(parts);
    free(keys);
    return text;
}
