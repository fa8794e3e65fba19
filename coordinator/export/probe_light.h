/* The light that the probes give at any point, by the same blends as the loaders use. */
#pragma once

#include "coordinator/export/probe_volume.h"

/* A zeroed one is empty. */
struct probe_light {
    const struct baked_scene *baked;
    vec3 *harmonics;            /* owned; deringed */
    struct probe_volume volume; /* empty unless the probes are automatic */
};

/* Free it even if this fails. */
bool probe_light_create(const struct baked_scene *baked, struct probe_light *light, struct error *error);
void probe_light_free(struct probe_light *light);

/* Gives the blended harmonics of radiance at a point, which is relative to the scene's origin. */
void probe_light_harmonics(const struct probe_light *light, vec3 point, vec3 terms[PROBE_TERMS]);

/* Returns lux on a surface with a unit normal. The point is relative to the scene's origin. */
vec3 probe_light_irradiance(const struct probe_light *light, vec3 point, vec3 normal);
