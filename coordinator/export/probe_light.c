#include "coordinator/export/probe_light.h"

#include "common/memory.h"
#include "coordinator/export/dering.h"
#include "kernels/gather.h"

bool probe_light_create(const struct baked_scene *baked, struct probe_light *light, struct error *error)
{
    size_t count = baked->scene->probe_count;
    *light = (struct probe_light){baked, .harmonics = duplicate(baked->harmonics, count * PROBE_TERMS, sizeof(vec3))};
    for (size_t i = 0; i < count; i++)
        dering_probe(light->harmonics + i * PROBE_TERMS);
    return !baked->job->probes.automatic || probe_volume_create(baked, &light->volume, error);
}

void probe_light_free(struct probe_light *light)
{
    probe_volume_free(&light->volume);
    free(light->harmonics);
    *light = (struct probe_light){0};
}

/* The eight nearest valid probes, with weights that fall to nothing at the ninth. */
static struct probe_weights nearest_weights(const struct baked_scene *baked, vec3 point)
{
    struct probe_weights found = {0};
    float ninth = 0;
    for (uint32_t probe = 0; probe < baked->scene->probe_count; probe++) {
        vec3 way = minus(baked->scene->probes[probe], point);
        float weight = baked->valid_probes[probe] ? 1 / (dot3(way, way) + 1e-12f) : 0;
        int weakest = 0;
        for (int i = 1; i < 8; i++)
            weakest = found.weights[i] < found.weights[weakest] ? i : weakest;
        ninth = greater(ninth, lesser(weight, found.weights[weakest]));
        if (weight > found.weights[weakest])
            found.weights[weakest] = weight, found.probes[weakest] = probe;
    }
    for (int i = 0; i < 8; i++)
        found.weights[i] -= 0.999f * ninth;
    return found;
}

void probe_light_harmonics(const struct probe_light *light, vec3 point, vec3 terms[PROBE_TERMS])
{
    struct probe_weights blend =
        light->volume.cells ? probe_volume_weights(&light->volume, point) : nearest_weights(light->baked, point);
    float total = 0;
    for (int i = 0; i < 8; i++)
        total += blend.weights[i];
    for (uint32_t term = 0; term < PROBE_TERMS; term++) {
        terms[term] = splat(0);
        for (int i = 0; i < 8 && total > 0; i++)
            terms[term] = plus_scaled(terms[term], light->harmonics[(size_t)blend.probes[i] * PROBE_TERMS + term],
                                      blend.weights[i] / total);
    }
}

vec3 probe_light_irradiance(const struct probe_light *light, vec3 point, vec3 normal)
{
    vec3 terms[PROBE_TERMS], sum = {0};
    probe_light_harmonics(light, point, terms);
    for (uint32_t term = 0; term < PROBE_TERMS; term++) {
        float cosine_lobe = term == 0 ? PI : term < 4 ? 2 * PI / 3 : PI / 4;
        sum = plus_scaled(sum, terms[term], cosine_lobe * harmonic(term, normal));
    }
    return max3(sum, splat(0));
}
