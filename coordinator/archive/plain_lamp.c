/* Neither the archive nor glTF holds a profile or a cookie, so a plain lamp of the same power stands in for one. */
#include "coordinator/archive/parts.h"
#include "kernels/lamp.h"

enum { RINGS = 96, SPOKES = 24 };

struct beam {
    vec3 lumens;
    vec3 lean; /* the mean direction of its light, no longer than 1 */
};

/* The rings crowd towards the axis, where a narrow beam is. */
static struct beam measure(const struct scene *scene, const struct light *light)
{
    struct frame frame = {light->across, cross3(light->direction, light->across), light->direction};
    double widest = light->type == LIGHT_SPOT ? acosf(light->cos_outer) : M_PI;
    struct beam beam = {0};
    for (int ring = 0; ring < RINGS; ring++) {
        double inner = widest * square((float)ring / RINGS), outer = widest * square((ring + 1.0f) / RINGS);
        float solid_angle = 2 * M_PI * (cos(inner) - cos(outer)) / SPOKES, off = (inner + outer) / 2;
        for (int spoke = 0; spoke < SPOKES; spoke++) {
            float round = 2 * PI * (spoke + 0.5f) / SPOKES;
            vec3 way = from_frame(frame, (vec3){sinf(off) * cosf(round), sinf(off) * sinf(round), cosf(off)});
            vec3 lumens = scaled(beam_candela(scene, light, way), solid_angle);
            beam.lumens = plus(beam.lumens, lumens);
            beam.lean = plus_scaled(beam.lean, way, brightness(lumens));
        }
    }
    beam.lean = scaled(beam.lean, brightness(beam.lumens) > 0 ? 1 / brightness(beam.lumens) : 0);
    return beam;
}

/* The spot whose light has this mean cosine: a soft cone down to 3/4, and then an ever more even half sphere. */
static void fit_cone(vec3 lean, struct light *light)
{
    float mean = clamped(length3(lean), 0.5f, 0.99975f);
    light->type = length3(lean) < 0.35f ? LIGHT_POINT : LIGHT_SPOT;
    if (light->type == LIGHT_POINT)
        return;
    light->direction = normalised(lean);
    light->across = view_frame((struct view){.target = light->direction}).x;
    light->cos_outer = greater(4 * mean - 3, 0);
    light->cos_inner = mean >= 0.75f ? 1 : 4 * mean / 3 - sqrtf(greater(square(4 * mean / 3) - 4 * mean + 2, 0));
}

struct light plain_lamp(const struct scene *scene, const struct light *light)
{
    struct light plain = *light;
    if (!light->profile.rows && !light->cookie.width)
        return plain;
    struct beam beam = measure(scene, light);
    if (light->profile.rows)
        fit_cone(beam.lean, &plain);
    float depth = plain.type == LIGHT_POINT ? 2 : 1 - plain.cos_inner + (plain.cos_inner - plain.cos_outer) / 3;
    plain.intensity = scaled(beam.lumens, 1 / (2 * PI * greater(depth, 1e-9f)));
    plain.profile = (struct profile){0};
    plain.cookie = (struct map){0};
    return plain;
}
