/* The flat scene's lamps, sky and probes. */
#include <string.h>

#include "common/file.h"
#include "coordinator/import/flat/flatten.h"
#include "coordinator/import/flat/ies.h"
#include "coordinator/import/flat/material_table.h"
#include "coordinator/import/flat/sky.h"
#include "coordinator/import/gltf/gltf.h"

enum { LARGEST_IES_FILE = 16 << 20, LARGEST_COOKIE_FILE = 1 << 30, MOST_PROFILE_VALUES = 1 << 27 };

/* What one of the job's files has become, so that each is read once. */
struct fixture {
    struct ies ies;
    struct profile profile;
    struct map cookie;
};

static struct fixture *fixture_of(const struct job *job, struct fixture *fixtures, const char *path)
{
    size_t i = 0;
    while (job->files[i] != path)
        i++;
    return &fixtures[i];
}

static bool add_profile(const char *path, struct fixture *fixture, struct scene *scene, struct error *error)
{
    struct bytes file = {0};
    bool read =
        file_read(path, LARGEST_IES_FILE, &file, error) && ies_parse(path, (char *)file.data, &fixture->ies, error);
    free(file.data);
    if (!read)
        return false;
    fixture->profile = ies_grid(&fixture->ies);
    fixture->profile.first_value = scene->profile_value_count;
    scene->profile_value_count += fixture->profile.rows * fixture->profile.columns;
    if (scene->profile_value_count > MOST_PROFILE_VALUES)
        return fail(error, "%s: with it, the job's profiles have over %d values, which is the limit", path,
                    MOST_PROFILE_VALUES);
    scene->profile_values = reallocate(scene->profile_values, scene->profile_value_count, sizeof(float));
    ies_resample(&fixture->ies, fixture->profile, scene->profile_values + fixture->profile.first_value);
    return true;
}

static bool add_cookie(const char *path, struct map *cookie, struct scene *scene, struct error *error)
{
    struct bytes file = {0};
    struct rgba_image picture = {0};
    bool read = file_read(path, LARGEST_COOKIE_FILE, &file, error) && rgba_image_decode(path, file, &picture, error)
                && check_pixel_count(path, scene->pixel_count + (uint64_t)picture.width * picture.height, error);
    if (read) {
        *cookie = (struct map){scene->pixel_count, picture.width, picture.height, WRAP_CLAMP, WRAP_CLAMP, false};
        scene->pixel_count += picture.width * picture.height;
        scene->pixels = reallocate(scene->pixels, scene->pixel_count, sizeof *scene->pixels);
        memcpy(scene->pixels + cookie->first_pixel, picture.pixels, sizeof(uint32_t) * picture.width * picture.height);
    }
    free(picture.pixels);
    free(file.data);
    return read;
}

static bool add_lamp(const struct lamp *lamp, const struct job *job, struct fixture *fixtures, struct scene *scene,
                     struct error *error)
{
    struct light light = lamp->light;
    if (lamp->ies && (light.type == LIGHT_POINT || light.type == LIGHT_SPOT)) {
        struct fixture *fixture = fixture_of(job, fixtures, lamp->ies);
        if (!fixture->profile.rows && !add_profile(lamp->ies, fixture, scene, error))
            return false;
        light.profile = fixture->profile;
        light.intensity = scaled(light.intensity, ies_tilt_factor(&fixture->ies, light.direction));
    }
    if (lamp->cookie && light.type == LIGHT_SPOT) {
        struct fixture *fixture = fixture_of(job, fixtures, lamp->cookie);
        if (!fixture->cookie.width && !add_cookie(lamp->cookie, &fixture->cookie, scene, error))
            return false;
        light.cookie = fixture->cookie;
    }
    if (largest(light.intensity) > 0)
        APPEND(scene->lights, scene->light_count, light);
    return true;
}

static bool add_lamps(const struct model *model, const struct job *job, struct scene *scene, struct error *error)
{
    struct fixture *fixtures = allocate(job->file_count, sizeof *fixtures);
    bool added = true;
    for (size_t i = 0; added && i < model->lamp_count; i++)
        added = add_lamp(&model->lamps[i], job, fixtures, scene, error);
    for (size_t i = 0; i < job->file_count; i++)
        ies_free(&fixtures[i].ies);
    free(fixtures);
    return added;
}

static void add_probes(const struct model *model, const struct job *job, struct scene *scene)
{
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
    bool own_lamps = model->lamp_count && model->lamps[0].node != NONE; /* They come first. */
    if (own_lamps && isnan(job->emission_scale) && gltf_is_from_blender(document))
        warn(warnings, "Blender exports lamps 683 times stronger beside emitters than it shows them; "
                       "`emission_scale: 683` gives back its balance, and `emission_scale: 1` keeps the file's");
}

bool flatten_lights(const struct document *document, const struct model *model, const struct job *job,
                    struct scene *scene, struct texture_cache *texture_cache, struct warnings *warnings,
                    struct error *error)
{
    if (!add_lamps(model, job, scene, error) || !sky_load(&job->environment, scene, texture_cache, warnings, error))
        return false;
    add_probes(model, job, scene);
    if (has_emitters(scene))
        warn_of_blender_units(document, model, job, warnings);
    else if (!scene->light_count && !sky_is_given(&job->environment)) {
        scene->sky.radiance = splat(1);
        warn(warnings, "nothing gives light, so the scene is baked under a neutral sky of 1 nit; "
                       "give the job an `environment` or `lights`, or export the scene with its lamps");
    }
    return true;
}
