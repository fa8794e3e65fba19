#include "coordinator/export/mixes.h"

#include <string.h>

#include "common/finish/sparse_lightmaps.h"
#include "coordinator/export/godot.h"
#include "coordinator/export/pages.h"
#include "coordinator/export/probes.h"
#include "coordinator/export/surroundings.h"
#include "coordinator/groups/mixing.h"
#include "coordinator/import/gltf/gltf.h"
#include "coordinator/job/light_groups.h"

static json_t *mix_json(const struct job *job, const vec3 *factors)
{
    json_t *mix = json_object();
    for (size_t i = 0; i < job->group_count; i++)
        json_object_set_new(mix, job->groups[i], gltf_triple(factors[i]));
    return mix;
}

/* Returns lightmaps with light of their own, which borrow all else. */
static struct lightmaps borrow_lightmaps(const struct lightmaps *lightmaps)
{
    struct lightmaps copy = *lightmaps;
    copy.pages = duplicate(lightmaps->pages, lightmaps->page_count, sizeof *lightmaps->pages);
    for (struct lightmap *map = copy.pages; map < copy.pages + copy.page_count; map++) {
        map->irradiance = allocate((size_t)map->width * map->height, sizeof(vec3));
        for (int axis = 0; axis < 3 && map->directional[axis]; axis++)
            map->directional[axis] = allocate((size_t)map->width * map->height, sizeof(vec3));
    }
    return copy;
}

static void return_lightmaps(struct lightmaps *copy)
{
    for (size_t page = 0; page < copy->page_count; page++)
        for (int plane = 0; plane < LIGHT_PLANES; plane++)
            free(lightmap_light_plane(&copy->pages[page], plane));
    free(copy->pages);
}

/* `settings` are the scenario's. */
static bool write_folder(const struct export_settings *settings, struct staged_files *staged, const char *folder,
                         const json_t *main_manifest, struct error *error)
{
    const struct engine *engine = settings->engine;
    json_t *manifest = json_copy((json_t *)main_manifest), *pages = json_array();
    json_object_del(manifest, "groups");
    json_object_del(manifest, "scenarios");
    json_object_update_new(manifest, json_pack("{ss sf so so}", "scene", "../../" SCENE, "exposure", settings->exposure,
                                               "lightmaps", pages, "mix",
                                               mix_json(settings->baked->job, settings->baked->factors)));
    if (gltf_get(manifest, "probe_volume")) {
        json_object_set_new(manifest, "probe_volume", json_copy(gltf_get(manifest, "probe_volume")));
        gltf_merge(manifest, json_pack("{s{ss}}", "probe_volume", "file", "../../" PROBE_CELLS));
    }
    staged->subfolder = folder;
    bool written =
        pages_export(settings, staged, pages, error) && surroundings_export(settings, staged, manifest, error)
        && (!settings->baked->scene->probe_count
            || staged_files_write_json(staged, PROBES, probes_export(settings), 0, error))
        && (!engine->is_godot || godot_files_export(settings, staged, "../../" SCENE, error))
        && (!engine->script_finds_files
            || staged_files_write(staged, engine->script_name, engine->script, strlen(engine->script), error))
        && staged_files_write_json(staged, MANIFEST, json_incref(manifest), 2, error);
    staged->subfolder = NULL;
    json_decref(manifest);
    return written;
}

static bool export_scenario(struct export_settings settings, const struct export_options *options, size_t index,
                            struct staged_files *staged, json_t *manifest, struct error *error)
{
    struct baked_scene baked = *settings.baked;
    const char *name = baked.job->scenarios[index].name;
    vec3 factors[MAX_GROUPS];
    job_scenario_factors(baked.job, index, factors);
    vec3 *harmonics = harmonics_mix(baked.group_harmonics, factors, baked.job->group_count, baked.scene->probe_count);
    struct lightmaps lightmaps = borrow_lightmaps(baked.lightmaps);
    lightmaps_mix(&lightmaps, factors);
    struct relit_scene mixed = relit_scene_create(baked.unmixed, baked.sources, factors);
    baked.scene = &mixed.scene, baked.factors = factors, baked.harmonics = harmonics, baked.lightmaps = &lightmaps;
    settings.baked = &baked;
    settings.exposure = export_exposure(&settings, options);
    char *folder = text_format("scenarios/%s/", name);
    gltf_append(manifest, "scenarios",
                json_pack("{so so sf so*}", "name", json_text(name), "mix", mix_json(baked.job, factors), "exposure",
                          settings.exposure, "folder", options->scenarios ? json_text(folder) : NULL));
    bool written = !options->scenarios || write_folder(&settings, staged, folder, manifest, error);
    free(folder);
    relit_scene_free(&mixed);
    return_lightmaps(&lightmaps);
    free(harmonics);
    return written;
}

bool mixes_export(const struct export_settings *settings, const struct export_options *options,
                  struct staged_files *staged, json_t *manifest, struct error *error)
{
    if (!options->groups && !options->scenarios)
        return true;
    json_object_set_new(manifest, "mix", mix_json(settings->baked->job, settings->baked->factors));
    for (size_t i = 0; i < settings->baked->job->scenario_count; i++)
        if (!export_scenario(*settings, options, i, staged, manifest, error))
            return false;
    return true;
}
