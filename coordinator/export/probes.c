#include "coordinator/export/probes.h"

#include "coordinator/export/dering.h"
#include "coordinator/import/gltf/gltf.h"

/* Unity keeps the polynomial that gives irradiance over pi: each harmonic's constant, times the cosine lobe's 1, 2/3
 * or 1/4 for its band. The terms that are odd in x change sign with that axis. */
static const float unity_factors[PROBE_TERMS] = {
    0.282095f,     0.488603f * 2 / 3, 0.488603f * 2 / 3, -0.488603f * 2 / 3, -1.092548f / 4,
    1.092548f / 4, 0.315392f / 4,     -1.092548f / 4,    0.546274f / 4,
};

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
            for (uint32_t channel = 0; channel < 3; channel++)
                gltf_append(probes, "sh", json_real(factor * component(harmonics[term], channel)));
        }
    }
    return probes;
}
