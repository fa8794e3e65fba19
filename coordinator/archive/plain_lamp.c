/* Neither the archive nor glTF can hold an IES profile or a cookie, so such a lamp is approximated by a plain one of
 * the same power. */
#include "coordinator/archive/parts.h"
#include "kernels/lamp.h"

enum { POLAR_STEPS = 96, AZIMUTH_STEPS = 24 };

struct beam_moments {
    vec3 lumens;
    vec3 mean_direction; /* weighted by intensity; no longer than 1 */
};

/* Integrates the lamp's intensity over directions. The polar steps are denser near the axis, to resolve a narrow
 * beam. */
static struct beam_moments measure(const struct scene *scene, const struct light *light)
{
    struct frame frame = {light->across, cross3(light->direction, light->across), light->direction};
    double widest = light->type == LIGHT_SPOT ? acosf(light->cos_outer) : M_PI;
    struct beam_moments beam = {0};
    for (int ring = 0; ring < POLAR_STEPS; ring++) {
        double inner = widest * square((float)ring / POLAR_STEPS), outer = widest * square((ring + 1.0f) / POLAR_STEPS);
        float solid_angle = 2 * M_PI * (cos(inner) - cos(outer)) / AZIMUTH_STEPS, off = (inner + outer) / 2;
        for (int step = 0; step < AZIMUTH_STEPS; step++) {
            float round = 2 * PI * (step + 0.5f) / AZIMUTH_STEPS;
            vec3 way = from_frame(frame, (vec3){sinf(off) * cosf(round), sinf(off) * sinf(round), cosf(off)});
            vec3 lumens = scaled(beam_candela(scene, light, way), solid_angle);
            beam.lumens = plus(beam.lumens, lumens);
            beam.mean_direction = plus_scaled(beam.mean_direction, way, brightness(lumens));
        }
    }
    beam.mean_direction = scaled(beam.mean_direction, brightness(beam.lumens) > 0 ? 1 / brightness(beam.lumens) : 0);
    return beam;
}

/* Fits a spot whose light has the same mean cosine: a soft cone for means down to 3/4, and below that an
 * increasingly uniform hemisphere. */
static void fit_cone(vec3 mean_direction, struct light *light)
{
    float mean = clamped(length3(mean_direction), 0.5f, 0.99975f);
    light->type = length3(mean_direction) < 0.35f ? LIGHT_POINT : LIGHT_SPOT;
    if (light->type == LIGHT_POINT)
        return;
    light->direction = normalised(mean_direction);
    light->across = view_frame((struct view){.target = light->direction}).x;
    light->cos_outer = greater(4 * mean - 3, 0);
    light->cos_inner = mean >= 0.75f ? 1 : 4 * mean / 3 - sqrtf(greater(square(4 * mean / 3) - 4 * mean + 2, 0));
}

struct light plain_lamp(const struct scene *scene, const struct light *light)
{
    struct light plain = *light;
    if (!light->profile.rows && !light->cookie.width)
        return plain;
    struct beam_moments beam = measure(scene, light);
    if (light->profile.rows)
        fit_cone(beam.mean_direction, &plain);
    float depth = plain.type == LIGHT_POINT ? 2 : 1 - plain.cos_inner + (plain.cos_inner - plain.cos_outer) / 3;
    plain.intensity = scaled(beam.lumens, 1 / (2 * PI * greater(depth, 1e-9f)));
    plain.profile = (struct profile){0};
    plain.cookie = (struct map){0};
    return plain;
}
