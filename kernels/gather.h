/* Turns what a path has found into the terms that are summed for its texel or probe. */
#pragma once

#include "kernels/terms.h"

/* What the layers and the probes need of a path besides its light (its arbitrary output variables). */
struct path_aovs {
    vec4 direct_direction;
    vec4 ray_direction; /* of the first ray; w: its visibility over the occlusion distance */
    vec4 mask;
};

/* Real spherical harmonics with no minus signs: 1, y, z, x, xy, yz, 3z² - 1, xz, x² - y². */
INLINE float harmonic(uint32_t term, vec3 d)
{
    switch (term) {
    case 0:
        return 0.28209479f;
    case 1:
    case 2:
    case 3:
        return 0.48860251f * component(d, term % 3);
    case 4:
        return 1.09254843f * d.x * d.y;
    case 5:
        return 1.09254843f * d.y * d.z;
    case 6:
        return 0.31539157f * (3 * d.z * d.z - 1);
    case 7:
        return 1.09254843f * d.x * d.z;
    default:
        return 0.54627422f * (d.x * d.x - d.y * d.y);
    }
}

/* `direct` is the first vertex's direct light in lux, and `path_radiance` is the radiance along the path's first ray.
 */
INLINE vec4 probe_term(uint32_t term, vec3 direct, vec3 path_radiance, const GLOBAL struct path_aovs *aovs)
{
    return with_w(plus_scaled(scaled(direct, harmonic(term, xyz(aovs->direct_direction))), path_radiance,
                              4 * PI * harmonic(term, xyz(aovs->ray_direction))),
                  0);
}

/* Reads `aovs` only for a layer. Emission that the first ray hits counts as bounced light. It has a large MIS weight
 * only where the light is large, and so its shadows are soft. */
INLINE vec4 texel_term(uint32_t term, uint32_t layers, vec3 direct, vec3 path_radiance,
                       const GLOBAL struct path_aovs *aovs)
{
    if (term < BASIC_TERMS)
        return with_w(term == TERM_DIRECT ? direct : scaled(path_radiance, PI), 0);
    if (term < layer_first_term(layers, LAYER_SHADOWMASK))
        return with_w(plus_scaled(scaled(direct, component(xyz(aovs->direct_direction), term - BASIC_TERMS)),
                                  path_radiance, PI * component(xyz(aovs->ray_direction), term - BASIC_TERMS)),
                      0);
    return term < layer_first_term(layers, LAYER_OCCLUSION) ? aovs->mask : (vec4){aovs->ray_direction.w, 0, 0, 0};
}

INLINE bool term_has_variance(uint32_t term, bool probe)
{
    return term < (probe ? 1 : BASIC_TERMS);
}

enum { QUARTERS = 4 };

/* Adds up the quarters of a pass, and estimates the variance. Each quarter is a stratified set of its own, so their
 * spread gives the error of the Sobol points, a little too high. The spread of single samples would far overstate it.
 */
INLINE vec4 close_pass(const vec4 quarters[QUARTERS], bool with_variance)
{
    vec4 sum = plus4(plus4(quarters[0], quarters[1]), plus4(quarters[2], quarters[3]));
    for (uint32_t i = 0; i < QUARTERS && with_variance; i++)
        sum.w += square(brightness(xyz(quarters[i])) - brightness(xyz(sum)) / QUARTERS) * QUARTERS / (QUARTERS - 1);
    return sum;
}
