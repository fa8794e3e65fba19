#include "coordinator/export/primary_rays.h"

#include "kernels/material.h"
#include "kernels/random.h"
#include "kernels/sky.h"
#include "kernels/surface.h"

enum { MOST_LAYERS = 64 };  /* of see-through surfaces along a ray */
enum { MOST_CULLED = 256 }; /* back faces between two of those */

bool mode_shows_light(enum render_mode mode)
{
    return mode == RENDER_LIT || mode == RENDER_LIGHTING || mode == RENDER_TEXELS;
}

static bool is_see_through(const struct material *material)
{
    return material->flags & MATERIAL_BLEND || material->transmission > 0;
}

static bool is_drawn_from(const struct baked_scene *baked, triangle_id triangle, vec3 eye)
{
    const struct instance *instance = model_instance_of_surface(baked->model, surface_index_of(baked->scene, triangle));
    struct corners corners = corners_of(baked->scene, triangle);
    return baked->model->primitives[instance->primitive].double_sided
           || dot3(face_vector(corners), minus(eye, corners.a)) > 0;
}

/* Back faces of single-sided triangles are culled, as in an engine. With a single eye that is known in advance, so
 * culled triangles in world space are made degenerate. The tracer's materials are made opaque or cut-out, so that it
 * finds every layer. */
static bool select_triangles(const struct baked_scene *baked, const vec3 *eye, bool see_through,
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
    copy->surfaces = duplicate(scene->surfaces, scene->surface_count, sizeof *scene->surfaces);
    for (struct surface *surface = copy->surfaces; surface < copy->surfaces + copy->surface_count; surface++)
        if (is_see_through(&scene->materials[surface->material]) != see_through)
            surface->flags &= ~SURFACE_SHOWN;
    for (uint32_t i = 0; eye && i < scene->triangle_count; i++)
        if (!is_drawn_from(baked, i, *eye))
            copy->triangles[i].corners[1] = copy->triangles[i].corners[2] = copy->triangles[i].corners[0];
    if ((subset->is_culled = eye)) {
        subset->eye = *eye;
        copy->probes = &subset->eye, copy->probe_count = 1;
    }
    subset->tracer = tracer_create(copy, TRACER_PICTURE, error);
    return subset->tracer;
}

static void subset_free(struct triangle_subset *subset)
{
    tracer_destroy(subset->tracer);
    free(subset->scene.triangles);
    free(subset->scene.surfaces);
    free(subset->scene.materials);
}

bool primary_rays_create(const struct baked_scene *baked, const vec3 *eye, enum render_mode mode,
                         struct primary_rays *rays, struct error *error)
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

vec3 sky_radiance_towards(const struct scene *scene, vec3 direction)
{
    const struct sky *sky = &scene->sky;
    return sky->width ? sky_pixel_radiance(scene, sky_pixel_towards(*sky, direction)) : sky->radiance;
}

/* Returns the radiance that the surface itself sends towards the eye, before its alpha is applied. */
static vec3 surface_colour(const struct primary_rays *rays, struct ray ray, struct hit hit,
                           struct surface_interaction interaction)
{
    const struct scene *scene = rays->shading.baked->scene;
    float reflected = 1 - interaction_transmission(scene, interaction);
    if (!mode_shows_light(rays->mode)) {
        vec3 face = normalised(face_vector(corners_of(scene, hit.triangle)));
        float relief = 0.65f + 0.35f * fabsf(dot3(face, ray.direction));
        return scaled(false_colour(rays, shading_look_up(&rays->shading, hit)), relief * reflected);
    }
    vec3 white = scaled(shading_irradiance(&rays->shading, hit), reflected / PI);
    if (rays->mode == RENDER_LIT)
        return plus(product(white, interaction_albedo(scene, interaction)), interaction_emission(scene, interaction));
    vec2 place = rays->mode == RENDER_TEXELS ? shading_look_up(&rays->shading, hit).place : (vec2){0, 0};
    return ((int)place.x + (int)place.y) & 1 ? scaled(white, 0.55f) : white;
}

static vec3 point_beyond(const struct scene *scene, struct hit hit, vec3 direction)
{
    struct corners corners = corners_of(scene, hit.triangle);
    vec3 face = normalised(face_vector(corners));
    return spawn_point_on(corners, hit.barycentrics, scaled(face, copysignf(1, dot3(face, direction)))).position;
}

/* The back faces that the tracer still has are culled here, by going on from them. */
static struct hit first_drawn_hit(const struct primary_rays *rays, const struct triangle_subset *subset, struct ray ray)
{
    const struct baked_scene *baked = rays->shading.baked;
    vec3 eye = subset->is_culled ? subset->eye : ray.origin;
    float passed = 0;
    for (int layer = 0; layer < MOST_CULLED && ray.t_max > 0; layer++) {
        struct hit hit = tracer_closest(subset->tracer, ray);
        ray.t_max -= hit.distance;
        hit.distance = passed += hit.distance;
        if (hit.triangle == NONE || is_drawn_from(baked, hit.triangle, eye))
            return hit;
        ray.origin = point_beyond(baked->scene, hit, ray.direction);
    }
    return (struct hit){.triangle = NONE};
}

struct hit primary_rays_first_solid(const struct primary_rays *rays, struct ray ray)
{
    return first_drawn_hit(rays, &rays->solid, ray);
}

vec4 primary_rays_trace(const struct primary_rays *rays, struct ray ray)
{
    const struct scene *scene = rays->shading.baked->scene;
    struct hit solid = primary_rays_first_solid(rays, ray);
    bool hit_solid = solid.triangle != NONE;
    vec3 sum = {0}, transmittance = splat(1);
    struct ray onward = ray;
    for (int layer = 0; layer < MOST_LAYERS; layer++) {
        if (hit_solid)
            onward.t_max = solid.distance * 1.00001f - dot3(minus(onward.origin, ray.origin), ray.direction);
        struct hit hit = first_drawn_hit(rays, &rays->see_through, onward);
        if (hit.triangle == NONE)
            break;
        struct surface_interaction interaction = interaction_of(scene, hit.triangle, hit.barycentrics);
        float presence = interaction_opacity(scene, interaction);
        sum = plus_scaled(sum, product(transmittance, surface_colour(rays, ray, hit, interaction)), presence);
        transmittance = product(transmittance, plus_scaled(splat(1 - presence), interaction_albedo(scene, interaction),
                                                           presence * interaction_transmission(scene, interaction)));
        onward.origin = point_beyond(scene, hit, ray.direction);
    }
    vec3 last = hit_solid ? surface_colour(rays, ray, solid, interaction_of(scene, solid.triangle, solid.barycentrics))
                : mode_shows_light(rays->mode) ? sky_radiance_towards(scene, ray.direction)
                                               : splat(0.01f);
    return with_w(plus(sum, product(transmittance, last)), hit_solid);
}
