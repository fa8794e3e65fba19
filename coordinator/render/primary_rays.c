#include "coordinator/render/primary_rays.h"

#include "kernels/material.h"
#include "kernels/random.h"
#include "kernels/sky.h"
#include "kernels/surface.h"

enum { MOST_LAYERS = 64 }; /* of see-through surfaces along a ray */

bool mode_shows_light(enum render_mode mode)
{
    return mode == RENDER_LIT || mode == RENDER_LIGHTING || mode == RENDER_TEXELS;
}

static bool is_see_through(const struct material *material)
{
    return material->flags & MATERIAL_BLEND || material->transmission > 0;
}

/* Back faces of single-sided triangles are culled, as in an engine. With a single eye that is known in advance, so
 * culled triangles are made degenerate. The tracer's materials are made opaque or cut-out, so that it finds every
 * layer. */
static bool select_triangles(const struct baked_scene *baked, vec3 eye, bool see_through,
                             struct triangle_subset *subset, struct error *error)
{
    const struct scene *scene = baked->scene;
    struct scene *copy = &subset->scene;
    *copy = *scene;
    copy->triangles = duplicate(scene->triangles, scene->triangle_count, sizeof *scene->triangles);
    copy->materials = duplicate(scene->materials, scene->material_count, sizeof *scene->materials);
    for (struct material *material = copy->materials; material < copy->materials + copy->material_count; material++) {
        material->flags &= ~MATERIAL_BLEND;
        material->transmission = 0;
    }
    for (struct triangle *triangle = copy->triangles; triangle < copy->triangles + copy->triangle_count; triangle++) {
        const struct material *material = scene->materials + scene->surfaces[triangle->surface].material;
        struct corners corners = triangle_corners(scene, *triangle);
        bool drawn =
            baked->model->primitives[model_instance_of_surface(baked->model, triangle->surface)->primitive].double_sided
            || dot3(face_vector(corners), minus(eye, corners.a)) > 0;
        if (!drawn || is_see_through(material) != see_through)
            triangle->corners[1] = triangle->corners[2] = triangle->corners[0];
    }
    subset->eye = eye;
    copy->probes = &subset->eye, copy->probe_count = 1;
    subset->tracer = tracer_create(copy, TRACER_PICTURE, error);
    return subset->tracer;
}

static void subset_free(struct triangle_subset *subset)
{
    tracer_destroy(subset->tracer);
    free(subset->scene.triangles);
    free(subset->scene.materials);
}

bool primary_rays_create(const struct baked_scene *baked, vec3 eye, enum render_mode mode, struct primary_rays *rays,
                         struct error *error)
{
    *rays = (struct primary_rays){shading_create(baked), .mode = mode};
    return select_triangles(baked, eye, false, &rays->solid, error)
           && select_triangles(baked, eye, true, &rays->see_through, error);
}

void primary_rays_free(struct primary_rays *rays)
{
    subset_free(&rays->solid);
    subset_free(&rays->see_through);
    shading_free(&rays->shading);
}

/* From dark violet at 0, through green, to yellow at 1. */
static vec3 heat(float value)
{
    static const vec3 stops[5] = {
        {0.05f, 0, 0.1f}, {0.04f, 0.1f, 0.35f}, {0.02f, 0.3f, 0.28f}, {0.12f, 0.6f, 0.1f}, {1, 0.8f, 0.02f}};
    float place = clamped(value, 0, BELOW_ONE) * 4;
    int below = (int)place;
    return plus_scaled(stops[below], minus(stops[below + 1], stops[below]), place - below);
}

static vec3 false_colour(const struct primary_rays *rays, struct lightmap_lookup at)
{
    if (!at.page)
        return splat(0.05f);
    uint32_t samples = at.page->samples[at.texel], state = at.page->states[at.texel];
    if (rays->mode == RENDER_CHARTS)
        return plus_scaled(splat(0.05f), xyz(decode_pixel(hash(at.chart + 1), true)), 0.9f);
    if (rays->mode == RENDER_ERROR)
        return heat(1 + log10f(at.page->error[at.texel]) / 3);
    if (rays->mode == RENDER_SAMPLES)
        return heat(log2f(1.0f + samples) / log2f(1.0f + rays->shading.baked->job->samples));
    return state == TEXEL_BURIED ? (vec3){0.9f, 0.02f, 0.02f}
           : state == TEXEL_CUT  ? (vec3){0.9f, 0.6f, 0.02f}
           : samples             ? splat(0.5f)
                                 : (vec3){0.03f, 0.15f, 0.9f};
}

/* Returns the radiance that the surface itself sends towards the eye, before its alpha is applied. */
static vec3 surface_colour(const struct primary_rays *rays, struct ray ray, struct hit hit,
                           struct surface_interaction interaction)
{
    const struct scene *scene = rays->shading.baked->scene;
    struct surface_point location = {hit.triangle, hit.barycentrics};
    float reflected = 1 - interaction_transmission(scene, interaction);
    if (!mode_shows_light(rays->mode)) {
        vec3 face = normalised(face_vector(triangle_corners(scene, scene->triangles[hit.triangle])));
        float relief = 0.65f + 0.35f * fabsf(dot3(face, ray.direction));
        return scaled(false_colour(rays, shading_look_up(&rays->shading, location)), relief * reflected);
    }
    vec3 white = scaled(shading_irradiance(&rays->shading, location), reflected / PI);
    if (rays->mode == RENDER_LIT)
        return plus(product(white, interaction_albedo(scene, interaction)), interaction_emission(scene, interaction));
    vec2 place = rays->mode == RENDER_TEXELS ? shading_look_up(&rays->shading, location).place : (vec2){0, 0};
    return ((int)place.x + (int)place.y) & 1 ? scaled(white, 0.55f) : white;
}

static vec3 background(const struct primary_rays *rays, vec3 direction)
{
    const struct scene *scene = rays->shading.baked->scene;
    const struct sky *sky = &scene->sky;
    if (!mode_shows_light(rays->mode))
        return splat(0.01f);
    return sky->width ? sky_pixel_radiance(scene, sky_pixel_towards(*sky, direction)) : sky->radiance;
}

vec4 primary_rays_trace(const struct primary_rays *rays, struct ray ray)
{
    const struct scene *scene = rays->shading.baked->scene;
    struct hit solid = tracer_closest(rays->solid.tracer, ray);
    bool hit_solid = solid.triangle != NONE;
    vec3 sum = {0}, transmittance = splat(1);
    struct ray onward = ray;
    for (int layer = 0; layer < MOST_LAYERS; layer++) {
        if (hit_solid)
            onward.t_max = solid.distance * 1.00001f - dot3(minus(onward.origin, ray.origin), ray.direction);
        struct hit hit =
            onward.t_max > 0 ? tracer_closest(rays->see_through.tracer, onward) : (struct hit){.triangle = NONE};
        if (hit.triangle == NONE)
            break;
        struct surface_interaction interaction =
            interaction_at(scene, scene->triangles[hit.triangle], hit.barycentrics);
        float presence = interaction_opacity(scene, interaction);
        sum = plus_scaled(sum, product(transmittance, surface_colour(rays, ray, hit, interaction)), presence);
        transmittance = product(transmittance, plus_scaled(splat(1 - presence), interaction_albedo(scene, interaction),
                                                           presence * interaction_transmission(scene, interaction)));
        struct corners corners = triangle_corners(scene, scene->triangles[hit.triangle]);
        vec3 face = normalised(face_vector(corners));
        onward.origin =
            spawn_point_on(corners, hit.barycentrics, scaled(face, copysignf(1, dot3(face, ray.direction)))).position;
    }
    vec3 last = hit_solid ? surface_colour(rays, ray, solid,
                                           interaction_at(scene, scene->triangles[solid.triangle], solid.barycentrics))
                          : background(rays, ray.direction);
    return with_w(plus(sum, product(transmittance, last)), hit_solid);
}
