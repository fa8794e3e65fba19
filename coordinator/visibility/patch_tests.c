#include "coordinator/visibility/patch_tests.h"

#include "kernels/coplanar.h"
#include "kernels/material.h"
#include "kernels/surface.h"
#include "kernels/warps.h"

enum {
    MIN_TRIALS = 16,
    MAX_TRIALS = 512,
    TRIALS_PER_SQUARE_METRE = 4,
    CONFIRMING_TRIALS = 64,
    MAX_SMALL_INSTANCES = 8, /* that are tried of a patch under SMALL_AREA */
    TRAIT_SAMPLES = 16,
    SHELL_RAYS = 64,
};

#define SMALL_AREA 0.25f /* square metres */

struct surface_sample {
    const struct instance *instance;
    uint32_t triangle; /* of the primitive */
    vec2 barycentrics;
    uint32_t seed;
};

/* Samples are stratified over the patch's area. */
static struct surface_sample sample_patch(const struct double_sided_primitive *source, uint32_t patch,
                                          uint32_t instance, uint32_t number)
{
    uint32_t seed = hash_pair(hash_pair(source->instances[instance], patch), source->primitive->index);
    struct sequence sequence = sequence_at(seed, number);
    return (struct surface_sample){&source->model->instances[source->instances[instance]],
                                   patches_sample(&source->patches, patch, sobol_2d(sequence, 0).x),
                                   sample_uniform_triangle(sobol_2d(sequence, 1)), random_bits(sequence, 2)};
}

/* Most sides are plainly open or plainly shut, so only the others get more trials. A crack lets a few walks out of a
 * closed solid, so a side needs an eighth of its trials, or a square metre and a fortieth of them. */
static bool is_seen_at(const struct open_space *space, const struct double_sided_primitive *source, uint32_t patch,
                       uint32_t instance, bool back)
{
    float area = patches_area(&source->patches, patch);
    uint32_t first_trials = (uint32_t)clamped(TRIALS_PER_SQUARE_METRE * area, MIN_TRIALS, MAX_TRIALS);
    uint32_t trials = 0, successes = 0;
    while (trials < first_trials + (successes ? CONFIRMING_TRIALS : 0)) {
        struct surface_sample sample = sample_patch(source, patch, instance, trials++);
        successes += open_space_trial(space, sample.instance->first_triangle + sample.triangle, sample.barycentrics,
                                      back, sample.seed);
        if (successes >= 5 && 2 * successes > trials)
            return true;
    }
    float share = (float)successes / (float)trials;
    return share >= 1.0f / 8 || (share >= 1.0f / 40 && share * area >= 1);
}

bool patch_side_is_seen(const struct open_space *space, const struct double_sided_primitive *source, uint32_t patch,
                        bool back)
{
    float area = patches_area(&source->patches, patch);
    uint32_t stride = area < SMALL_AREA ? (source->instance_count - 1) / MAX_SMALL_INSTANCES + 1 : 1;
    for (uint32_t instance = 0; area > 0 && instance < source->instance_count; instance += stride)
        if (is_seen_at(space, source, patch, instance, back))
            return true;
    return false;
}

bool patch_is_outer_shell(const struct open_space *space, const struct double_sided_primitive *source, uint32_t patch)
{
    uint32_t escapes[2] = {0}, downwards = 0; /* from the front and from the back */
    for (uint32_t i = 0; i < 2 * SHELL_RAYS; i++) {
        struct surface_sample sample = sample_patch(source, patch, i / 2 % source->instance_count, i / 2);
        bool back = i % 2;
        struct random_walk walk =
            walk_from_surface(space->scene, space->tracer, sample.instance->first_triangle + sample.triangle,
                              sample.barycentrics, back, sample.seed);
        bool faces_down = walk.normal.y < -0.9f, escaped = !walk_step(&walk);
        escapes[back] += escaped;
        downwards += back && escaped && faces_down;
    }
    bool far_more_open = escapes[true] >= SHELL_RAYS / 4 && 2 * escapes[false] <= escapes[true];
    bool all_open = escapes[true] >= SHELL_RAYS * 15 / 16 && escapes[false] <= SHELL_RAYS * 3 / 4;
    return far_more_open || all_open || downwards >= SHELL_RAYS * 7 / 8;
}

/* Whether a short ray through the triangle's plane, just beyond the edge from corner `edge` to the next, hits. */
static bool is_continued(const struct open_space *space, struct surface_sample sample, uint32_t edge)
{
    struct corners corners = corners_of(space->scene, sample.instance->first_triangle + sample.triangle);
    bool mirrored = sample.instance->mirrored;
    const vec3 points[3] = {corners.a, mirrored ? corners.c : corners.b, mirrored ? corners.b : corners.c};
    vec3 middle = scaled(plus(points[edge], points[(edge + 1) % 3]), 0.5f);
    vec3 outwards = scaled(minus(middle, points[(edge + 2) % 3]), 0.05f), normal = spawn_triangle_of(corners).normal;
    float height = length3(outwards);
    struct ray ray = {plus_scaled(plus(middle, outwards), normal, height), 2 * height, scaled(normal, -1), sample.seed,
                      sample.instance->passed_group};
    return tracer_any(space->tracer, ray).triangle != NONE;
}

/* Whether a ray that comes at the back meets a front of the same object. Of two faces in one place, the tracer gives
 * the one that faces the ray. */
static bool has_reversed_copy(const struct open_space *space, struct triangle triangle, struct surface_sample sample)
{
    const struct scene *scene = space->scene;
    struct corners corners = triangle_corners(scene, triangle);
    vec3 normal = spawn_triangle_of(corners).normal;
    struct spawn_point behind = spawn_point_on(corners, sample.barycentrics, scaled(normal, -1));
    float distance = TIE_WINDOW * behind.ray_offset; /* Only a ray this long takes their rounding for a tie. */
    struct ray ray = {plus_scaled(behind.position, normal, -distance), distance + 3 * behind.ray_offset, normal,
                      sample.seed, 0};
    struct hit hit = tracer_closest(space->tracer, ray);
    if (hit.triangle == NONE)
        return false;
    return surface_of(scene, hit.triangle)->object == scene->surfaces[triangle.surface].object
           && dot3(face_vector(corners_of(scene, hit.triangle)), normal) < 0;
}

struct patch_traits patch_traits_of(const struct open_space *space, const struct double_sided_primitive *source,
                                    uint32_t patch)
{
    const struct scene *scene = space->scene;
    struct patch_traits traits = {0};
    uint32_t open_edges = 0, continued = 0, doubled = 0, cards = 0;
    for (uint32_t i = 0; i < TRAIT_SAMPLES; i++) {
        uint32_t instance = (uint64_t)i * source->instance_count / TRAIT_SAMPLES;
        struct surface_sample sample = sample_patch(source, patch, instance, i);
        struct triangle triangle = scene->triangles[sample.instance->first_triangle + sample.triangle];
        vec3 face = spawn_triangle_of(triangle_corners(scene, triangle)).normal;
        vec3 normal = normalised(interpolate3(scene->normals[triangle.corners[0]], scene->normals[triangle.corners[1]],
                                              scene->normals[triangle.corners[2]], sample.barycentrics));
        traits.face_normal = plus_scaled(traits.face_normal, face, 1.0f / TRAIT_SAMPLES);
        traits.normal_agreement += (length3(normal) > 0 ? fabsf(dot3(normal, face)) : 1) / TRAIT_SAMPLES;
        if (interaction_opacity(scene, interaction_at(scene, triangle, sample.barycentrics)) < 0.1f)
            traits.clear_share += 1.0f / TRAIT_SAMPLES;
        cards += triangle_is_card(scene, triangle);
        doubled += has_reversed_copy(space, triangle, sample);
        if (source->patches.open_edges[sample.triangle] >> i % 3 & 1) {
            open_edges++;
            continued += is_continued(space, sample, i % 3);
        }
    }
    traits.is_card = 2 * cards > TRAIT_SAMPLES;
    traits.doubled = doubled && doubled >= 0.9f * TRAIT_SAMPLES * (1 - traits.clear_share);
    traits.free_standing = 2 * continued < open_edges || !open_edges;
    return traits;
}
