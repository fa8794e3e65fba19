#include "common/lighting/light_bounds.h"

#include "common/instances.h"
#include "common/lighting/lighting.h"
#include "kernels/material.h"
#include "kernels/ray.h"
#include "kernels/surface.h"
#include "kernels/warps.h"

/* Narrows the bounds to the cone where the IES profile is not dark, and scales the intensity by the profile's mean
 * there. */
static void apply_profile(const struct scene *scene, struct profile profile, struct light_bounds *bounds)
{
    float step = PI / (float)(profile.rows - 1);
    double sum = 0, weight = 0, lit_weight = 1, lit_angle = 0;
    for (uint32_t row = 0; row < profile.rows; row++) {
        double ring = sinf(step * (float)row) + step / 8;
        weight += ring * profile.columns;
        for (uint32_t column = 0; column < profile.columns; column++) {
            float value = scene->profile_values[profile.first_value + row * profile.columns + column];
            sum += ring * value;
            if (value > 0)
                lit_weight = weight, lit_angle = step * (row + 1);
        }
    }
    bounds->candela *= (float)(sum / lit_weight);
    bounds->spread = lesser(bounds->spread, (float)lit_angle);
}

struct light_bounds light_bounds_of_lamp(const struct scene *scene, uint32_t index)
{
    const struct light *light = &scene->lights[index];
    struct light_bounds bounds = {
        .axis = light->direction, .candela = brightness(light->intensity), .range = FAR, .link = LINK_LAMP | index};
    vec3 half_size = splat(light->radius);
    if (light->type == LIGHT_RECT || light->type == LIGHT_DISC) {
        bool disc = light->type == LIGHT_DISC;
        vec2 size = disc ? (vec2){2 * light->radius, 2 * light->radius} : light->size;
        half_size = plus_scaled(scaled(abs3(light->across), size.x / 2), abs3(cross3(light->across, light->direction)),
                                size.y / 2);
        bounds.candela *= size.x * size.y * (disc ? PI / 4 : 1);
        bounds.fall = acosf(light->cos_outer);
        bounds.flat = true;
        bounds.on_plane = light->position;
    } else {
        bounds.spread = light->type == LIGHT_SPOT ? acosf(light->cos_outer) : PI;
        bounds.range = light->range > 0 ? light->range : FAR;
        if (light->profile.rows)
            apply_profile(scene, light->profile, &bounds);
    }
    bounds.low = minus(light->position, half_size);
    bounds.high = plus(light->position, half_size);
    return bounds;
}

/* Takes about one sample for each pixel of the emission map. They can all miss a bright speck, so the result is never
 * quite zero. */
static float mean_emission(const struct scene *scene, struct triangle triangle)
{
    enum { FEWEST = 4, MOST = 4096 };
    struct surface_interaction interaction = interaction_at(scene, triangle, (vec2){0, 0});
    float sum = 0;
    uint32_t count = (uint32_t)clamped(emission_map_pixels(interaction), FEWEST, MOST);
    for (uint32_t i = 0; i < count; i++) {
        interaction.barycentrics = sample_uniform_triangle(sobol_2d(sequence_at(0, i), 0));
        sum += brightness(interaction_emission(scene, interaction)) * interaction_opacity(scene, interaction);
    }
    return greater(sum / (float)count, brightness(interaction.material->emission) / MOST);
}

struct light_bounds light_bounds_of_emitter(const struct scene *scene, uint32_t index,
                                            const struct emission_table *tables)
{
    struct triangle triangle = scene->triangles[index];
    struct corners corners = triangle_corners(scene, triangle);
    float mean = tables && tables[index].side ? tables[index].mean : mean_emission(scene, triangle);
    bool both_sides = scene->materials[scene->surfaces[triangle.surface].material].flags & MATERIAL_DOUBLE_SIDED;
    return (struct light_bounds){.low = min3(corners.a, min3(corners.b, corners.c)),
                                 .high = max3(corners.a, max3(corners.b, corners.c)),
                                 .axis = normalised(face_vector(corners)),
                                 .spread = both_sides ? PI : 0,
                                 .fall = PI / 2,
                                 .candela = mean * length3(face_vector(corners)) / (both_sides ? 4 : 2),
                                 .range = FAR,
                                 .link = LINK_EMITTER | index,
                                 .flat = !both_sides,
                                 .on_plane = corners.a};
}

/* Its triangles are taken to face every way, and then a quarter of their light counts in any one direction. Areas grow
 * as under a uniform scale of the same volume. */
struct light_bounds light_bounds_of_instance(const struct scene *scene, uint32_t index, float candela)
{
    const vec4 *rows = scene->instances[index].to_world;
    struct box box = instance_bounds(scene, index);
    float scale = cbrtf(fabsf(dot3(xyz(rows[0]), cross3(xyz(rows[1]), xyz(rows[2])))));
    return (struct light_bounds){.low = box.low,
                                 .high = box.high,
                                 .axis = {0, 1, 0},
                                 .spread = PI,
                                 .fall = PI / 2,
                                 .candela = candela * square(scale) / 4,
                                 .range = FAR,
                                 .link = LINK_EMITTER | (scene->triangle_count + index)};
}

/* Widens the wider cone, and turns it, just enough to hold the other. */
static void take_in_cone(struct light_bounds *wide, struct light_bounds narrow)
{
    vec3 aside = cross3(cross3(wide->axis, narrow.axis), wide->axis);
    float apart = atan2f(length3(aside), dot3(wide->axis, narrow.axis));
    float turn = (apart + narrow.spread - wide->spread) / 2;
    if (turn <= 0)
        return;
    wide->spread = apart > 3.1f ? PI : lesser(wide->spread + turn, PI); /* Opposite axes give no way to turn. */
    wide->axis = normalised(plus_scaled(scaled(wide->axis, cosf(turn)), normalised(aside), sinf(turn)));
}

struct light_bounds light_bounds_join(struct light_bounds a, struct light_bounds b)
{
    struct light_bounds joined = a.spread > b.spread ? a : b;
    if (joined.spread < PI)
        take_in_cone(&joined, a.spread > b.spread ? b : a);
    joined.low = min3(a.low, b.low);
    joined.high = max3(a.high, b.high);
    joined.fall = greater(a.fall, b.fall);
    joined.candela = a.candela + b.candela;
    joined.range = greater(a.range, b.range);
    float tolerance = FLATNESS / 16; /* Joins add up. */
    joined.flat = a.flat && b.flat && joined.spread < tolerance
                  && fabsf(dot3(minus(a.on_plane, b.on_plane), joined.axis))
                         < tolerance * length3(minus(joined.high, joined.low));
    return joined;
}

struct light_node light_bounds_node(struct light_bounds bounds)
{
    const float slack = 0.002f; /* radians: more than a float cosine near 1 can hide */
    vec3 centre = scaled(plus(bounds.low, bounds.high), 0.5f);
    float off_plane = bounds.flat ? dot3(minus(bounds.on_plane, centre), bounds.axis) : 0;
    return (struct light_node){.centre = plus_scaled(centre, bounds.axis, off_plane),
                               .radius = length3(minus(bounds.high, bounds.low)) / 2,
                               .axis = bounds.axis,
                               .cos_spread = bounds.spread + slack < PI ? cosf(bounds.spread + slack) : -1,
                               .candela = bounds.candela,
                               .cos_fall = greater(cosf(bounds.fall + slack), 0),
                               .range = bounds.range,
                               .link = bounds.link,
                               .flat = bounds.flat};
}

/* Computing two children's importances is most of the cost of sampling a light. From afar it gains nothing if they
 * shine in the same directions, so the node then has a fixed probability. */
struct light_node light_bounds_interior_node(struct light_bounds first, struct light_bounds second,
                                             uint32_t first_child)
{
    const float alike_radii = 6, alike_radians = 0.2f;
    struct light_bounds whole = light_bounds_join(first, second);
    struct light_node node = light_bounds_node(whole);
    bool alike = whole.spread - lesser(first.spread, second.spread) < alike_radians && first.fall == second.fall
                 && first.range == second.range;
    node.link = first_child;
    node.alike_beyond = alike ? square(alike_radii * node.radius) : INFINITY;
    node.first_pmf = clamped(first.candela / whole.candela, MIN_CHILD_PMF, 1 - MIN_CHILD_PMF);
    return node;
}
