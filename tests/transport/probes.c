/* Deringing, of probes whose harmonics are known exactly. */
#include "coordinator/export/dering.h"
#include "kernels/gather.h"
#include "kernels/ray.h"
#include "kernels/warps.h"
#include "tests/support/baked.h"

static void add_sun(vec3 harmonics[PROBE_TERMS], vec3 towards, vec3 lux)
{
    for (uint32_t term = 0; term < PROBE_TERMS; term++)
        harmonics[term] = plus_scaled(harmonics[term], lux, harmonic(term, towards));
}

static vec3 irradiance_about(const vec3 harmonics[PROBE_TERMS], vec3 normal)
{
    vec3 sum = splat(0);
    for (uint32_t term = 0; term < PROBE_TERMS; term++)
        sum = plus_scaled(sum, harmonics[term],
                          harmonic(term, normal) * PI
                              * (!term      ? 1
                                 : term < 4 ? 2.0f / 3
                                            : 0.25f));
    return sum;
}

/* Over 8,192 normals and the three channels, as a share of the channel's mean. */
static float least_share(const vec3 harmonics[PROBE_TERMS])
{
    vec3 least = splat(FAR), mean = scaled(harmonics[0], PI * harmonic(0, UP));
    for (uint32_t i = 0; i < 8192; i++)
        least = min3(least, irradiance_about(harmonics, sample_uniform_cone(UP, 2, sobol_2d(sequence_at(1, i), 0))));
    return lesser(least.x / mean.x, lesser(least.y / mean.y, least.z / mean.z));
}

TEST(probes, deringing_goes_just_far_enough_and_keeps_the_mean)
{
    for (uint32_t probe = 0; probe < 60; probe++) {
        vec3 harmonics[PROBE_TERMS] = {0};
        for (uint32_t sun = 0; sun <= probe % 3; sun++) {
            vec2 tint = sobol_2d(sequence_at(2, probe), sun);
            add_sun(harmonics, sample_uniform_cone(UP, 2, sobol_2d(sequence_at(3, probe), sun)),
                    (vec3){1e5f, tint.x, 9 * tint.y});
        }
        vec3 mean = harmonics[0];
        float before = least_share(harmonics);
        dering_probe(harmonics);
        CHECK(least_share(harmonics) >= 0);
        CHECK_NEAR(least_share(harmonics), greater(before, 0), 0.005);
        CHECK_COLOUR(harmonics[0], mean, 0, 0);
    }
}

/* A sun's nine harmonics give 17/16 of its light towards it, and -19/480 at least. Their mean is a quarter. */
TEST(probes, a_lone_red_sun_keeps_most_of_its_light)
{
    vec3 harmonics[PROBE_TERMS] = {0};
    add_sun(harmonics, UP, (vec3){100, 0, 0});
    dering_probe(harmonics);
    CHECK_COLOUR(irradiance_about(harmonics, UP), ((vec3){25 + 81.25f * 120 / 139, 0, 0}), 0.001, 0);
}
