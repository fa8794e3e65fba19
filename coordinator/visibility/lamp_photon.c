#include "coordinator/visibility/lamp_photon.h"

#include "kernels/light_sampling.h"

struct lamp_photon lamp_photon_create(const struct occluders *occluders, struct box bounds, const struct scene *owner,
                                      const struct light *light, uint32_t seed)
{
    float room_size = least_room_size(largest(minus(bounds.high, bounds.low)));
    struct random_walk walk = walk_from_lamp(occluders->scene, occluders->tracer, light, room_size, seed);
    if (!ray_enter_bounds(&walk.ray, bounds))
        return (struct lamp_photon){0};
    struct hit hit = tracer_closest(occluders->tracer, walk.ray);
    if (hit.triangle == NONE)
        return (struct lamp_photon){0};
    vec3 landing = plus_scaled(walk.ray.origin, walk.ray.direction, hit.distance);
    float lux = largest(sample_lamp(owner, light, landing, (vec2){0.5f, 0.5f}).irradiance);
    float solid_angle = 2 * PI * (light->type == LIGHT_POINT ? 2 : 1 - light->cos_outer);
    return (struct lamp_photon){walk, lux * square(length3(minus(landing, light->position))) * solid_angle, lux};
}
