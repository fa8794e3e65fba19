#include "coordinator/survey/ground.h"

#include "kernels/material.h"

bool ground_create(struct ground *ground, const struct scene *scene, struct error *error)
{
    *ground = (struct ground){scene, tracer_create(scene, TRACER_SOLIDS, error)};
    return ground->tracer;
}

void ground_free(struct ground *ground)
{
    tracer_destroy(ground->tracer);
    *ground = (struct ground){0};
}

struct stand ground_stand(const struct ground *ground, struct spot spot, float size)
{
    struct corners corners = triangle_corners(ground->scene, ground->scene->triangles[spot.triangle]);
    vec3 normal = normalised(face_vector(corners));
    return (struct stand){spot, find_foothold(corners, spot.weights, normal).position, normal, size};
}

struct ray ground_ray(const struct ground *ground, const struct stand *from, vec3 direction, float reach)
{
    const struct scene *scene = ground->scene;
    return (struct ray){.origin = from->position,
                        .direction = direction,
                        .reach = reach,
                        .passed_group = scene->surfaces[scene->triangles[from->spot.triangle].surface].passed_group};
}

bool ground_stops(const struct ground *ground, struct ray ray)
{
    return dot3(ray.direction, ray.direction) > 0 && tracer_any(ground->tracer, ray).triangle != NONE;
}

struct ray ground_path(const struct ground *ground, const struct stand *from, const struct stand *to)
{
    vec3 chord = minus(to->position, from->position);
    float bulge = greater(lesser(-dot3(chord, from->normal), dot3(chord, to->normal)), 0);
    vec3 start = plus_scaled(from->position, from->normal, HAIR * from->size + bulge);
    vec3 end = plus_scaled(to->position, to->normal, HAIR * to->size + bulge);
    struct ray ray = ground_ray(ground, from, minus(end, start), 1);
    ray.origin = start;
    return ray;
}

bool ground_covers(const struct ground *ground, const struct stand *stand)
{
    return ground_stops(ground, ground_ray(ground, stand, stand->normal, HAIR * stand->size));
}

bool ground_is_solid(const struct ground *ground, uint32_t triangle)
{
    const struct surface *surface = &ground->scene->surfaces[ground->scene->triangles[triangle].surface];
    return surface->flags & SURFACE_CASTS && material_is_opaque(&ground->scene->materials[surface->material]);
}

vec3 ground_normal(const struct ground *ground, uint32_t triangle)
{
    return normalised(face_vector(triangle_corners(ground->scene, ground->scene->triangles[triangle])));
}

bool ground_hit_back(const struct ground *ground, struct ray ray, struct hit hit)
{
    const struct scene *scene = ground->scene;
    return hit.triangle != NONE
           && dot3(face_vector(triangle_corners(scene, scene->triangles[hit.triangle])), ray.direction) > 0;
}

uint32_t ground_object(const struct ground *ground, uint32_t triangle)
{
    return ground->scene->surfaces[ground->scene->triangles[triangle].surface].object;
}

vec3 spread_direction(int index, int count, vec3 up)
{
    float height = ((float)index + 0.5f) / (float)count, turn = 2.3999632f * (float)index;
    float radius = sqrtf(1 - square(height));
    return from_frame(frame_about(up), (vec3){radius * cosf(turn), radius * sinf(turn), height});
}
