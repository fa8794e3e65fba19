#include "coordinator/export/probes.h"

#include <string.h>

#include "common/parallel.h"
#include "coordinator/export/dering.h"
#include "coordinator/export/probe_masks.h"
#include "coordinator/import/gltf/gltf.h"

/* Unity keeps the polynomial that gives irradiance over pi: each harmonic's constant, times the cosine lobe's 1, 2/3
 * or 1/4 for its band. The terms that are odd in x change sign with that axis. */
static const float unity_factors[PROBE_TERMS] = {
    0.282095f,     0.488603f * 2 / 3, 0.488603f * 2 / 3, -0.488603f * 2 / 3, -1.092548f / 4,
    1.092548f / 4, 0.315392f / 4,     -1.092548f / 4,    0.546274f / 4,
};

/* A volume has a million numbers, which four digits make half as long. */
static double rounded(double value)
{
    double step = pow(10, floor(log10(fabs(value))) - 3);
    return step > 0 ? round(value / step) * step : value;
}

json_t *probes_export(const struct export_settings *settings)
{
    const struct baked_scene *baked = settings->baked;
    bool unity = settings->engine->unity_axes;
    json_t *probes = json_object();
    for (uint32_t i = 0; i < baked->scene->probe_count; i++) {
        for (uint32_t axis = 0; axis < 3; axis++) {
            double place = baked->model->origin[axis] + component(baked->scene->probes[i], axis);
            gltf_append(probes, "positions", json_real(unity && axis == 0 ? -place : place));
        }
        gltf_append(probes, "valid", json_boolean(baked->valid_probes[i]));
        vec3 harmonics[PROBE_TERMS];
        for (uint32_t term = 0; term < PROBE_TERMS; term++)
            harmonics[term] = baked->harmonics[(size_t)i * PROBE_TERMS + term];
        dering_probe(harmonics);
        for (uint32_t term = 0; term < PROBE_TERMS; term++) {
            double factor = settings->exposure * (unity ? unity_factors[term] : 1);
            for (uint32_t channel = 0; channel < 3; channel++) {
                double value = factor * component(harmonics[term], channel);
                gltf_append(probes, "sh", json_real(baked->job->probes.automatic ? rounded(value) : value));
            }
        }
    }
    return probes;
}

struct cell_export {
    const struct probe_volume *volume;
    struct exported_cell *cells;
};

static void export_cells(void *context, size_t first, size_t end)
{
    const struct cell_export *work = context;
    for (size_t i = first; i < end; i++) {
        const struct probe_cell *cell = &work->volume->cells[i];
        work->cells[i].first_child = cell->first_child;
        memcpy(work->cells[i].corners, cell->corners, sizeof cell->corners);
        for (uint32_t voxel = 0; voxel < CELL_VOXELS && !cell->first_child; voxel++)
            work->cells[i].masks[voxel] = probe_volume_mask(work->volume, cell, voxel);
    }
}

struct exported_cell *probe_cells_export(const struct probe_volume *volume)
{
    struct cell_export work = {volume, allocate(volume->cell_count, sizeof *work.cells)};
    parallel_for(volume->cell_count, 16, export_cells, &work);
    return work.cells;
}

static bool write_masks(const struct probe_volume *volume, struct staged_files *staged, json_t *entry,
                        struct error *error)
{
    const struct scene *scene = volume->baked->scene;
    uint8_t *masks = probe_masks_trace(scene, &volume->occluders);
    bool written =
        staged_files_write(staged, PROBE_MASKS, masks, (size_t)scene->probe_count * SHADOWMASK_CHANNELS, error);
    free(masks);
    json_object_set_new(entry, "shadowmask", json_string(PROBE_MASKS));
    return written;
}

bool probe_volume_export(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                         struct error *error)
{
    struct probe_volume volume;
    bool written = probe_volume_create(settings->baked, &volume, error);
    if (written) {
        struct exported_cell *cells = probe_cells_export(&volume);
        written = staged_files_write(staged, PROBE_CELLS, cells, volume.cell_count * sizeof *cells, error);
        free(cells);
        const double *origin = settings->baked->model->origin;
        const struct probe_cell *root = volume.cells;
        json_object_set_new(manifest, "probe_volume",
                            json_pack("{ss s[fff] sf}", "file", PROBE_CELLS, "low", origin[0] + root->low.x,
                                      origin[1] + root->low.y, origin[2] + root->low.z, "side", root->side));
    }
    if (written && settings->baked->job->settings.layers & LAYER_SHADOWMASK)
        written = write_masks(&volume, staged, json_object_get(manifest, "probe_volume"), error);
    probe_volume_free(&volume);
    return written;
}
