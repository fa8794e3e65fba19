/* The sun's map answers in the tracer's place, so it may call no ray blocked that the tracer lets pass. */
#include "worker/cpu/sun_map.h"

#include "common/tracer/tracer.h"
#include "kernels/lamp.h"
#include "kernels/surface.h"
#include "tests/support/test.h"

enum { SCENES = 96, TRIANGLES = 6, RAYS = 1 << 14 };

/* Few triangles, so that one seldom hides a fault about another. */
struct soup {
    struct world world;
    vec3 positions[3 * TRIANGLES];
    struct triangle triangles[TRIANGLES];
    struct surface surface;
    struct material material;
    struct light sun;
    uint32_t sun_index, state;
    float size;
};

struct count {
    uint32_t blocked, answered, wrong;
};

static float random_number(struct soup *soup)
{
    return to_fraction(hash(++soup->state));
}

static vec2 random_pair(struct soup *soup)
{
    float first = random_number(soup);
    return (vec2){first, random_number(soup)};
}

/* Of any direction, and from `longest` down to so many halvings of it. */
static vec3 random_step(struct soup *soup, float longest, float halvings)
{
    vec3 direction = sample_uniform_cone((vec3){0, 1, 0}, 2, random_pair(soup));
    return scaled(direction, longest * exp2f(-halvings * random_number(soup)));
}

/* At any scale, and up to `remoteness` times its size from the origin. Every other triangle is a sliver. */
static void randomise_soup(struct soup *soup, uint32_t seed, float sun_radius, float remoteness)
{
    *soup = (struct soup){.state = hash(seed), .surface.flags = SURFACE_CASTS};
    soup->size = exp2f(20 * random_number(soup) - 10);
    soup->sun = (struct light){.type = LIGHT_SUN, .intensity = splat(1), .radius = sun_radius};
    soup->sun.direction = normalised(random_step(soup, 1, 0));
    vec3 middle = random_step(soup, remoteness * soup->size, 4);
    for (uint32_t i = 0; i < 3 * TRIANGLES; i++) {
        soup->positions[i] = i % 6 == 5 ? plus(soup->positions[i - 1], random_step(soup, soup->size, 10))
                                        : plus(middle, random_step(soup, soup->size, 1));
        soup->triangles[i / 3].corners[i % 3] = i;
    }
    soup->world.scene = (struct scene){.positions = soup->positions,
                                       .vertex_count = 3 * TRIANGLES,
                                       .triangles = soup->triangles,
                                       .triangle_count = TRIANGLES,
                                       .surfaces = &soup->surface,
                                       .surface_count = 1,
                                       .materials = &soup->material,
                                       .material_count = 1,
                                       .lights = &soup->sun,
                                       .light_count = 1,
                                       .settings.bounces = 1};
    soup->world.lighting = (struct lighting){
        .summary.features = FEATURE_SUNS | FEATURE_OCCLUDER_CACHE, .suns = &soup->sun_index, .sun_count = 1};
}

/* Through a triangle or just past an edge, from under it or just over it. One in four goes anywhere, or ends early. */
static struct ray random_ray(struct soup *soup, uint32_t number)
{
    struct corners corners = triangle_corners(&soup->world.scene, soup->triangles[hash(number) % TRIANGLES]);
    vec2 barycentrics = sample_uniform_triangle(random_pair(soup));
    vec3 target =
        interpolate3(corners.a, corners.b, corners.c, (vec2){number % 2 ? barycentrics.x : 0, barycentrics.y});
    target = plus(target, random_step(soup, soup->size / 32, 10));
    vec3 direction =
        number % 8 == 0 ? random_step(soup, 1, 0) : sample_sun(sun_cone_of(&soup->sun), random_pair(soup)).direction;
    float distance = soup->size * exp2f(-10 * square(random_number(soup))) * (number % 5 ? 1 : -0.01f);
    return (struct ray){plus_scaled(target, direction, -distance), number % 8 == 1 ? fabsf(distance) / 2 : FAR,
                        direction, 0, 0};
}

static bool is_answered(const struct sun_map *map, struct ray ray)
{
    vec3 place = sun_map_place(map, ray.origin), way = along_frame(map->frame, ray.direction);
    int32_t guess = map->tops[sun_map_cell(map, place)];
    return sun_map_blocks(sun_map_start(map, place, way, ray.t_max), guess,
                          map->tops[sun_map_cell_at(map, place, way, guess)]);
}

static void shoot(struct soup *soup, struct count *count)
{
    struct error error;
    struct sun_map map;
    struct tracer *tracer = tracer_create(&soup->world.scene, TRACER_LIGHT, &error);
    sun_map_build(&soup->world, &map);
    CHECK(tracer && map.tops);
    for (uint32_t i = 0; tracer && map.tops && i < RAYS; i++) {
        struct ray ray = random_ray(soup, i);
        bool blocked = tracer_any(tracer, ray).triangle != NONE, answered = is_answered(&map, ray);
        count->blocked += blocked, count->answered += answered, count->wrong += answered && !blocked;
    }
    sun_map_free(&map);
    tracer_destroy(tracer);
}

static void check_soups(float sun_radius, float remoteness, double least_answered)
{
    struct count count = {0};
    for (uint32_t seed = 0; seed < SCENES; seed++) {
        struct soup soup;
        randomise_soup(&soup, seed, sun_radius, remoteness);
        shoot(&soup, &count);
    }
    CHECK(count.wrong == 0);
    CHECK(count.answered > least_answered * count.blocked);
}

TEST(sun_map, it_is_never_wrong_about_a_sun_of_any_width)
{
    check_soups(0, 1, 0.3);
    check_soups(0.005f, 1, 0.3);
    check_soups(0.15f, 1, 0.05);
}

TEST(sun_map, it_is_never_wrong_far_from_the_origin)
{
    check_soups(0, 20000, 0.01);
}

TEST(sun_map, what_some_ray_may_pass_is_not_on_it)
{
    for (int kind = 0; kind < 4; kind++) {
        struct soup soup;
        struct sun_map map;
        randomise_soup(&soup, 1, 0, 1);
        soup.surface = (struct surface){.flags = kind == 0 ? 0 : SURFACE_CASTS, .group = kind == 1};
        soup.material = (struct material){.flags = kind == 2 ? MATERIAL_MASK : 0, .transmission = kind == 3};
        sun_map_build(&soup.world, &map);
        CHECK(!map.tops);
        sun_map_free(&map);
    }
}
