/* Checks every sampler against its own pdf. */
#include "common/lighting/lighting.h"
#include "common/memory.h"
#include "kernels/mis.h"
#include "tests/support/test.h"

enum { SIDE = 8, BINS = SIDE * SIDE, DRAWS = 1 << 16, DIRECTIONS = 1 << 19 };

/* A way to sample directions, and the pdf per steradian that it claims. */
struct sampler {
    vec3 (*sample)(const void *context, vec2 random); /* the zero vector for no sample */
    double (*pdf)(const void *context, vec3 direction);
    const void *context;
};

static int bin_of(vec3 direction)
{
    int row = (int)clamped((direction.y + 1) / 2 * SIDE, 0, SIDE - 1);
    return row * SIDE + (int)clamped((atan2f(direction.z, direction.x) / (2 * PI) + 0.5f) * SIDE, 0, SIDE - 1);
}

/* The share of samples in each bin of the sphere must be the pdf's integral there, which is taken over a Fibonacci
 * spiral. */
static void check_sampler(struct sampler sampler)
{
    double drawn[BINS] = {0}, claimed[BINS] = {0}, total = 0;
    for (uint32_t i = 0; i < DRAWS; i++) {
        vec3 direction = sampler.sample(sampler.context, sobol_2d(sequence_at(1, i), 0));
        drawn[bin_of(direction)] += (length3(direction) > 0.999f) / (double)DRAWS;
    }
    for (uint32_t i = 0; i < DIRECTIONS; i++) {
        float y = 1 - (2 * (float)i + 1) / DIRECTIONS, angle = 2 * PI * to_fraction(i * 0x9e3779b9u);
        vec3 direction = {sine_from_cosine(y) * cosf(angle), y, sine_from_cosine(y) * sinf(angle)};
        claimed[bin_of(direction)] += sampler.pdf(sampler.context, direction) * 4 * PI / DIRECTIONS;
    }
    for (int i = 0; i < BINS; i++) {
        CHECK_NEAR(drawn[i], claimed[i], 0.01 * claimed[i] + 5e-4);
        total += claimed[i];
    }
    CHECK(total > 0.5 && total < 1.005);
}

TEST(samplers, sobol_points_fill_every_stratum_of_any_aligned_run)
{
    for (uint32_t dimension = 0; dimension < 20; dimension++) {
        for (uint32_t columns = 1; columns <= 256; columns *= 2) {
            uint32_t rows = 256 / columns, filled = 0;
            bool taken[256] = {false};
            for (uint32_t sample = 768; sample < 1024; sample++) {
                vec2 point = sobol_2d(sequence_at(99, sample), dimension);
                uint32_t stratum = (uint32_t)(point.y * (float)rows) * columns + (uint32_t)(point.x * (float)columns);
                filled += !taken[stratum];
                taken[stratum] = true;
            }
            CHECK(filled == 256);
        }
    }
}

TEST(samplers, dimensions_and_texels_are_uncorrelated)
{
    double across_dimensions = 0, across_texels = 0;
    for (uint32_t i = 0; i < DRAWS; i++) {
        struct sequence sequence = sequence_at(hash(i / 64), i % 64);
        across_dimensions += (sobol_2d(sequence, 2).x - 0.5) * (sobol_2d(sequence, 3).x - 0.5) * 12 / DRAWS;
        across_texels +=
            (sobol_2d(sequence, 2).y - 0.5) * (sobol_2d(sequence_at(hash(i / 64 + 1), i % 64), 2).y - 0.5) * 12 / DRAWS;
    }
    CHECK_NEAR(across_dimensions, 0, 0.04);
    CHECK_NEAR(across_texels, 0, 0.04);
}

TEST(samplers, the_circle_is_within_a_millionth)
{
    for (int i = -500; i <= 500; i++) {
        CHECK_NEAR(on_circle((float)i / 1000).x, cos(2 * M_PI * i / 1000), 1.5e-6);
        CHECK_NEAR(on_circle((float)i / 1000).y, sin(2 * M_PI * i / 1000), 1.5e-6);
    }
}

static vec3 draw_cosine(const void *normal, vec2 random)
{
    return sample_cosine_hemisphere(*(const vec3 *)normal, random);
}

static double cosine_density(const void *normal, vec3 direction)
{
    return greater(dot3(*(const vec3 *)normal, direction), 0) / PI;
}

TEST(samplers, bounces_go_by_the_cosine)
{
    vec3 normal = normalised((vec3){1, 2, -3});
    check_sampler((struct sampler){draw_cosine, cosine_density, &normal});
}

static struct light_sample sample_from_origin(const struct light *light, vec2 random)
{
    return light->type == LIGHT_SUN
               ? sample_sun(sun_cone_of(light), random)
               : sample_lamp(&(struct scene){.profile_values = (float[]){1}}, light, splat(0), random);
}

static vec3 draw_lamp(const void *light, vec2 random)
{
    struct light_sample sample = sample_from_origin(light, random);
    return sample.irradiance.x > 0 ? sample.direction : splat(0);
}

/* A lamp of unit radiance gives one over its pdf as irradiance. The pdf is uniform for the near lamps that are tested
 * here. */
static double lamp_density(const void *context, vec3 direction)
{
    const struct light *light = context;
    vec3 on_plane =
        minus(scaled(direction, dot3(light->position, light->direction) / dot3(direction, light->direction)),
              light->position);
    bool ahead = dot3(direction, light->direction) < 0;
    bool seen[] = {
        [LIGHT_SUN] = -dot3(direction, light->direction) > cosf(light->radius),
        [LIGHT_POINT] =
            dot3(direction, light->position) > 0 && length3(cross3(direction, light->position)) < light->radius,
        [LIGHT_RECT] = ahead && fabsf(on_plane.x) < light->size.x / 2 && fabsf(on_plane.z) < light->size.y / 2,
        [LIGHT_DISC] = ahead && length3(on_plane) < light->radius,
    };
    return seen[light->type] ? 1 / sample_from_origin(light, (vec2){0.5f, 0.5f}).irradiance.x : 0;
}

TEST(samplers, lamps_go_by_solid_angle)
{
    const struct light lights[] = {
        {LIGHT_SUN, splat(PI * square(sinf(0.7f))), .direction = {0.6f, -0.8f, 0}, .radius = 0.7f},
        {LIGHT_POINT, splat(PI * 0.64f), {0.5f, 1, 0}, {0, -1, 0}, {1, 0, 0}, .radius = 0.8f},
        {LIGHT_RECT, splat(1), {0.3f, 0.4f, -0.2f}, {0, -1, 0}, {1, 0, 0}, .size = {2, 1}},
        {LIGHT_DISC, splat(1), {0.3f, 0.4f, -0.2f}, {0, -1, 0}, {1, 0, 0}, .radius = 1},
    };
    for (size_t i = 0; i < COUNT_OF(lights); i++)
        check_sampler((struct sampler){draw_lamp, lamp_density, &lights[i]});
}

static vec3 draw_emitter(const void *world, vec2 random)
{
    return sample_emitter(world, 0, splat(0), random).direction;
}

static double emitter_density(const void *context, vec3 direction)
{
    const struct world *world = context;
    struct corners corners = triangle_corners(&world->scene, world->scene.triangles[0]);
    bool inside = dot3(cross3(corners.a, corners.b), direction) < 0 && dot3(cross3(corners.b, corners.c), direction) < 0
                  && dot3(cross3(corners.c, corners.a), direction) < 0;
    struct hit hit = {.barycentrics = barycentrics_along(corners, splat(0), direction),
                      .distance = corners.a.y / direction.y};
    return inside ? 1 / emitter_solid_angle(&(struct world){0}, corners, splat(0), direction, hit) : 0;
}

TEST(samplers, emitters_near_and_far_have_the_density_that_weighs_them)
{
    static const float heights[] = {0.3f, 1.5f, 4};
    for (size_t i = 0; i < COUNT_OF(heights); i++) {
        float y = heights[i];
        struct world world = {.scene = {.positions = (vec3[]){{-1, y, -1}, {2, y, 0}, {0, y, 1.5f}},
                                        .triangles = &(struct triangle){{0, 1, 2}, 0},
                                        .surfaces = &(struct surface){0},
                                        .materials = &(struct material){.emission = {1, 1, 1}}},
                              .lighting.emitter_nodes = (uint32_t[]){LIGHT_ROOT}};
        REQUIRE(emitter_is_wide(triangle_corners(&world.scene, world.scene.triangles[0])) == (i == 0));
        check_sampler((struct sampler){draw_emitter, emitter_density, &world});
    }
}

static vec3 draw_sky(const void *world, vec2 random)
{
    return sample_sky(world, random).direction;
}

static double density_of_sky(const void *context, vec3 direction)
{
    const struct world *world = context;
    return sky_pdf(world, sky_pixel_radiance(&world->scene, sky_pixel_towards(world->scene.sky, direction)));
}

TEST(samplers, the_sky_has_the_density_that_weighs_it)
{
    vec3 pixels[12 * 7];
    for (size_t i = 0; i < COUNT_OF(pixels); i++)
        pixels[i] = splat(powf(to_fraction(hash(i)), 4));
    struct world world = {.scene = {.sky = {{1, 1, 1}, 1.1f, 12, 7}, .sky_pixels = pixels}};
    lighting_build(&world.scene, false, &world.lighting);
    check_sampler((struct sampler){draw_sky, density_of_sky, &world});
    lighting_free(&world.lighting);
}

static struct light random_lamp(uint32_t seed)
{
    float random[8];
    for (uint32_t i = 0; i < COUNT_OF(random); i++)
        random[i] = to_fraction(hash_pair(seed, i));
    vec3 direction = sample_uniform_cone((vec3){0, 1, 0}, 2, (vec2){random[0], random[1]});
    uint32_t type = LIGHT_POINT + seed % 4;
    return (struct light){type,
                          splat(1 + 9 * random[2]),
                          scaled((vec3){random[3], random[4], random[5]}, 8),
                          direction,
                          frame_about(direction).x,
                          {1, 0.3f},
                          .radius = type == LIGHT_RECT ? 0 : 0.3f * random[6],
                          .range = seed % 3 ? 0 : 4,
                          .cos_inner = 1,
                          .cos_outer = random[7],
                          .mask_channel = NONE};
}

static void check_tree_at(const struct world *world, const struct guide_cut *cut, struct receiver receiver)
{
    uint32_t picks[64] = {0};
    for (uint32_t i = 0; i < DRAWS; i++) {
        struct sampled_light sampled = sample_light_tree(world, receiver, cut, &(float){((float)i + 0.5f) / DRAWS});
        picks[sampled.link & LINK_INDEX] += sampled.pmf > 0;
    }
    for (uint32_t node = LIGHT_ROOT; node < world->lighting.node_count; node++) {
        uint32_t link = world->lighting.nodes[node].link;
        if (!(link & LINK_LAMP))
            continue;
        float pmf = light_tree_pmf(world, receiver, cut, node);
        CHECK_NEAR(picks[link & LINK_INDEX], pmf * DRAWS, 1.5);
        for (uint32_t i = 0; i < 64 && pmf == 0; i++)
            CHECK(
                largest(sample_direct_light(world, receiver, false, (struct sampled_light){link, 1, link & LINK_INDEX},
                                            sobol_2d(sequence_at(0, i), 0))
                            .irradiance)
                == 0);
    }
}

TEST(samplers, the_light_tree_picks_by_its_chances_and_leaves_out_only_what_cannot_reach)
{
    struct light lights[64];
    for (uint32_t i = 0; i < COUNT_OF(lights); i++)
        lights[i] = random_lamp(i);
    struct world world = {.scene = {.lights = lights, .light_count = COUNT_OF(lights)}};
    lighting_build(&world.scene, false, &world.lighting);
    uint32_t first = world.lighting.nodes[LIGHT_ROOT].link, below = world.lighting.nodes[first].link;
    struct guide_cut cut = {{0.7f, 0.75f}, {below, below + 1, first + 1}};
    for (uint32_t i = 2; i < CUT_SIZE; i++)
        cut.cdf[i] = 1;
    for (uint32_t i = 0; i < 24; i++)
        check_tree_at(&world, i % 2 ? &cut : NULL,
                      (struct receiver){random_lamp(100 + i).position, random_lamp(100 + i).direction});
    lighting_free(&world.lighting);
}

static bool is_found(const float *cdf, uint32_t count, const uint32_t *guide_table, float fraction, uint32_t entry)
{
    return cdf_find(cdf, count, fraction) == entry && cdf_sample_guided(cdf, count, guide_table, &fraction) == entry;
}

TEST(samplers, a_fraction_finds_its_share_in_a_table_of_any_length)
{
    enum { LONGEST = 5000 };
    uint32_t wrong = 0, guide_table[LONGEST];
    for (uint32_t count = 1; count <= LONGEST; count += 1 + count / 32) {
        float cdf[LONGEST];
        for (uint32_t i = 0; i < count; i++)
            cdf[i] = (float)(hash(count * LONGEST + i) % 3); /* so a third are empty */
        cdf_from_weights(cdf, count);
        fill_guide_table(cdf, count, guide_table);
        for (uint32_t i = 0; i < count; i++)
            if (cdf_pmf(cdf, i) > 0)
                wrong += !is_found(cdf, count, guide_table, cdf_start(cdf, i), i)
                         || !is_found(cdf, count, guide_table, nextafterf(cdf[i], 0), i);
    }
    CHECK(wrong == 0);
}
