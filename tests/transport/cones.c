/* The occluder cache answers for a whole light by its bounding sphere, so no ray to that light may miss the sphere or
 * end early. */
#include "tests/support/test.h"
#include "worker/cpu/intersect.h"

enum { CASES = 1 << 15, RAYS = 16 };

static float random_number(uint32_t *state)
{
    return to_fraction(hash(++*state));
}

static vec3 random_direction(uint32_t *state)
{
    float height = random_number(state);
    return sample_uniform_cone((vec3){0, 1, 0}, 2, (vec2){height, random_number(state)});
}

static struct light random_lamp(uint32_t type, uint32_t *state)
{
    struct light light = {.type = type, .intensity = splat(1), .direction = normalised(random_direction(state))};
    light.across = frame_about(light.direction).x;
    light.position = random_direction(state);
    light.radius = light.size.x = exp2f(-8 * random_number(state));
    light.size.y = exp2f(-8 * random_number(state));
    return light;
}

static bool reaches_sphere(struct light_sample sample, struct bounding_sphere sphere)
{
    float along = clamped(dot3(sphere.centre, sample.direction), 0, sample.t_max + sphere.shortfall);
    return length3(plus_scaled(sphere.centre, sample.direction, -along)) <= sphere.radius;
}

/* Near and far, and from straight ahead down to within rounding of the lamp's plane. */
static void check_lamps(uint32_t type)
{
    uint32_t state = 0, tried = 0, strays = 0;
    for (uint32_t i = 0; i < CASES; i++) {
        struct light light = random_lamp(type, &state);
        struct world world = {.scene.lights = &light};
        vec2 rim = on_circle(random_number(&state) - 0.5f);
        vec3 away =
            from_frame(frame_about(light.direction), (vec3){rim.x, rim.y, exp2f(4 - 28 * random_number(&state))});
        vec3 from = plus_scaled(light.position, normalised(away), exp2f(4 - 12 * random_number(&state)));
        struct bounding_sphere sphere = light_bounding_sphere(&world, (struct sampled_light){LINK_LAMP, 1, 0}, from);
        for (uint32_t ray = 0; ray < RAYS && sphere.shortfall < length3(sphere.centre) - sphere.radius; ray++) {
            struct light_sample sample = sample_lamp(&world.scene, &light, from, sobol_2d(sequence_at(i, ray), 0));
            tried += is_lit(sample.irradiance);
            strays += is_lit(sample.irradiance) && !reaches_sphere(sample, sphere);
        }
    }
    CHECK(tried > CASES * RAYS / 8);
    CHECK(strays == 0);
}

TEST(cones, every_ray_to_a_lamp_reaches_its_bounding_sphere)
{
    check_lamps(LIGHT_POINT);
    check_lamps(LIGHT_RECT);
    check_lamps(LIGHT_DISC);
}
