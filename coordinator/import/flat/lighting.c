/* Adds the lamps, sky and probes to the flat scene. */
#include <assert.h>
#include <string.h>

#include "common/file.h"
#include "coordinator/import/flat/flatten.h"
#include "coordinator/import/flat/ies.h"
#include "coordinator/import/flat/material_table.h"
#include "coordinator/import/flat/probe_placement.h"
#include "coordinator/import/flat/sky.h"
#include "coordinator/import/gltf/gltf.h"
#include "coordinator/job/light_groups.h"

enum { LARGEST_IES_FILE = 16 << 20, LARGEST_COOKIE_FILE = 1 << 30, MAX_PROFILE_VALUES = 1 << 27 };

/* The result of reading one of the job's IES or cookie files, kept so that each is read only once. */
struct light_file {
    struct ies ies;
    struct profile profile;
    struct map cookie;
};

static struct light_file *light_file_of(const struct job *job, struct light_file *light_files, const char *path)
{
    size_t i = 0;
    while (i < job->file_count && job->files[i] != path)
        i++;
    assert(i < job->file_count);
    return &light_files[i];
}

static bool add_profile(const char *path, struct light_file *light_file, struct scene *scene, struct error *error)
{
    struct bytes file = {0};
    bool read =
        file_read(path, LARGEST_IES_FILE, &file, error) && ies_parse(path, (char *)file.data, &light_file->ies, error);
    free(file.data);
    if (!read)
        return false;
    light_file->profile = ies_grid(&light_file->ies);
    light_file->profile.first_value = scene->profile_value_count;
    scene->profile_value_count += light_file->profile.rows * light_file->profile.columns;
    if (scene->profile_value_count > MAX_PROFILE_VALUES)
        return fail(error, "%s: with it, the job's profiles have over %d values, which is the limit", path,
                    MAX_PROFILE_VALUES);
    scene->profile_values = reallocate(scene->profile_values, scene->profile_value_count, sizeof(float));
    ies_resample(&light_file->ies, light_file->profile, scene->profile_values + light_file->profile.first_value);
    return true;
}

static bool add_cookie(const char *path, struct map *cookie, struct scene *scene, struct error *error)
{
    struct bytes file = {0};
    struct rgba_image decoded = {0};
    bool read = file_read(path, LARGEST_COOKIE_FILE, &file, error) && rgba_image_decode(path, file, &decoded, error)
                && check_pixel_count(path, scene->pixel_count + (uint64_t)decoded.width * decoded.height, error);
    if (read) {
        *cookie = (struct map){scene->pixel_count, decoded.width, decoded.height, WRAP_CLAMP, WRAP_CLAMP, false};
        scene->pixel_count += decoded.width * decoded.height;
        scene->pixels = reallocate(scene->pixels, scene->pixel_count, sizeof *scene->pixels);
        memcpy(scene->pixels + cookie->first_pixel, decoded.pixels, sizeof(uint32_t) * decoded.width * decoded.height);
    }
    free(decoded.pixels);
    free(file.data);
    return read;
}

static bool add_lamp(const struct lamp *lamp, const struct job *job, struct light_file *light_files,
                     struct scene *scene, struct error *error)
{
    struct light light = lamp->light;
    if (lamp->ies && (light.type == LIGHT_POINT || light.type == LIGHT_SPOT)) {
        struct light_file *light_file = light_file_of(job, light_files, lamp->ies);
        if (!light_file->profile.rows && !add_profile(lamp->ies, light_file, scene, error))
            return false;
        light.profile = light_file->profile;
        light.intensity = scaled(light.intensity, ies_tilt_factor(&light_file->ies, light.direction));
    }
    if (lamp->cookie && light.type == LIGHT_SPOT) {
        struct light_file *light_file = light_file_of(job, light_files, lamp->cookie);
        if (!light_file->cookie.width && !add_cookie(lamp->cookie, &light_file->cookie, scene, error))
            return false;
        light.cookie = light_file->cookie;
    }
    if (largest(light.intensity) > 0) {
        APPEND(scene->lights, scene->light_count, light);
        APPEND(scene->light_bounces, scene->light_bounce_count, lamp->bounce_scale);
    }
    return true;
}

static bool add_lamps(const struct model *model, const struct job *job, struct scene *scene, struct error *error)
{
    struct light_file *light_files = allocate(job->file_count, sizeof *light_files);
    bool added = true;
    for (size_t i = 0; added && i < model->lamp_count; i++)
        added = add_lamp(&model->lamps[i], job, light_files, scene, error);
    for (size_t i = 0; i < job->file_count; i++)
        ies_free(&light_files[i].ies);
    free(light_files);
    drop_if_all_one(&scene->light_bounces, &scene->light_bounce_count);
    return added;
}

static void add_probes(const struct model *model, const struct job *job, struct scene *scene)
{
    if (job->probes.automatic)
        place_probes(scene);
    for (size_t i = 0; i < job->probes.point_count; i++)
        APPEND(scene->probes, scene->probe_count, model_point(model, job->probes.points[i].position));
    const struct probe_grid *grid = &model->probe_grid;
    for (uint32_t i = 0; i < grid->counts[0] * grid->counts[1] * grid->counts[2]; i++) {
        double position[3];
        for (uint32_t axis = 0, rest = i; axis < 3; rest /= grid->counts[axis++])
            position[axis] = grid->first[axis] + grid->spacing * (rest % grid->counts[axis]);
        APPEND(scene->probes, scene->probe_count, model_point(model, position));
    }
}

static bool has_emitters(const struct scene *scene)
{
    for (uint32_t i = 0; i < scene->material_count; i++)
        if (largest(scene->materials[i].emission) > 0)
            return true;
    return false;
}

static void warn_of_blender_units(const struct document *document, const struct model *model, const struct job *job,
                                  struct warnings *warnings)
{
    bool own_lamps = model->lamp_count && model->lamps[0].node != NONE; /* The scene's own come first. */
    if (own_lamps && isnan(job->emission_scale) && gltf_is_from_blender(document))
        warn(warnings, "Blender exports lamps 683 times stronger beside emitters than it shows them; "
                       "`emission_scale: 683` gives back its balance, and `emission_scale: 1` keeps the file's");
}

/* Adds a sky to a sum, and takes it. */
static void add_sky(struct sky_image *sum, struct sky_image sky)
{
    struct sky_image terms[] = {*sum, sky};
    *sum = sky_sum(terms, (vec3[]){splat(1), splat(1)}, 2);
    for (int i = 0; i < 2; i++)
        if (sum->pixels && terms[i].pixels == sum->pixels)
            sum->owns_pixels = terms[i].owns_pixels;
        else
            sky_image_free(&terms[i]);
}

static bool add_several_skies(const struct job *job, struct scene *scene, struct light_sources *sources,
                              struct warnings *warnings, struct error *error)
{
    for (size_t i = 0; i < job->environment_count; i++) {
        struct sky_image sky;
        bool loaded = sky_load(&job->environments[i], &sky, &(struct texture_cache){0}, warnings, error);
        add_sky(&sources->skies[job_group_index(job, job->environments[i].group)], sky);
        if (!loaded)
            return false;
    }
    vec3 ones[MAX_GROUPS];
    job_scenario_factors(job, NONE, ones);
    struct sky_image sum = sky_sum(sources->skies, ones, sources->group_count);
    for (size_t i = 0; i < sources->group_count; i++)
        sources->skies[i].owns_pixels &= sources->skies[i].pixels != sum.pixels;
    scene_set_sky(scene, &sum);
    return true;
}

/* The texture cache can keep one sky for the next edit. */
static bool add_skies(const struct job *job, struct scene *scene, struct light_sources *sources,
                      struct texture_cache *texture_cache, struct warnings *warnings, struct error *error)
{
    if (job->environment_count != 1)
        return add_several_skies(job, scene, sources, warnings, error);
    struct sky_image sky;
    bool loaded = sky_load(job->environments, &sky, texture_cache, warnings, error);
    scene_set_sky(scene, &sky);
    sources->skies[job_group_index(job, job->environments->group)] = sky_of_scene(scene);
    return loaded;
}

static bool has_sky(const struct job *job)
{
    for (size_t i = 0; i < job->environment_count; i++)
        if (sky_is_given(&job->environments[i]))
            return true;
    return false;
}

bool flatten_lights(const struct document *document, const struct model *model, const struct job *job,
                    struct scene *scene, struct light_sources *sources, struct texture_cache *texture_cache,
                    struct warnings *warnings, struct error *error)
{
    if (!add_lamps(model, job, scene, error))
        return false;
    flatten_links(model, scene);
    *sources = light_sources_create(document, model, job, scene);
    if (!add_skies(job, scene, sources, texture_cache, warnings, error))
        return false;
    add_probes(model, job, scene);
    if (has_emitters(scene))
        warn_of_blender_units(document, model, job, warnings);
    else if (!scene->light_count && !has_sky(job)) {
        sources->skies[0].sky.radiance = scene->sky.radiance = splat(1);
        warn(warnings, "nothing gives light, so the scene is baked under a neutral sky of 1 nit; "
                       "add lamps or a sky to the scene or its job file, or export the scene with its lamps");
    }
    return true;
}
