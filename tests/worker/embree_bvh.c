/* The CPU's BVH and both its sets of leaf intersectors, of which a bake uses only the best for its processor. */
#include "common/tracer/query.h"
#include "common/tracer/shared_bvh.h"
#include "kernels/warps.h"
#include "tests/worker/shells.h"

struct test_bvh {
    const struct scene *scene;
    struct leaf_intersectors intersectors;
    RTCDevice device;
    struct embree_bvh bvh;
    union tie_key *tie_keys;
};

static void release_bvh(void *kept)
{
    struct test_bvh *built = kept;
    embree_bvh_free(&built->bvh);
    free(built->tie_keys);
    rtcReleaseDevice(built->device);
    free(built);
}

static const struct test_bvh *build_bvh(const struct scene *scene, float farthest,
                                        struct leaf_intersectors intersectors)
{
    RTCDevice device = embree_open(&(struct error){0});
    REQUIRE(device);
    struct binary_bvh_options options = {scene, surface_casts, .growth = 1, .lanes = LARGEST_LEAF, .test_cost = 10};
    struct test_bvh built = {scene, intersectors, device, embree_bvh_build(device, options, farthest, intersectors),
                             NULL};
    built.tie_keys = embree_bvh_tie_keys(&built.bvh, scene);
    return test_keep(duplicate(&built, 1, sizeof built), release_bvh);
}

static struct embree_query closest_hit(const struct test_bvh *built, const struct ray *ray)
{
    struct embree_query query;
    query_begin(&query, built->scene, &built->bvh, built->tie_keys, ray, QUERY_CLOSEST);
    embree_intersect(query.tree, &query.context, &query.traced);
    return query;
}

static bool is_blocked(const struct test_bvh *built, const struct ray *ray)
{
    struct embree_query query;
    query_begin(&query, built->scene, &built->bvh, built->tie_keys, ray, QUERY_ANY);
    embree_occluded(query.tree, &query.context, &query.traced.ray);
    return query.triangle != NONE;
}

static bool hits_by_brute_force(const struct test_bvh *built, const struct ray *ray)
{
    struct embree_query query;
    query_begin(&query, built->scene, &built->bvh, built->tie_keys, ray, QUERY_CLOSEST);
    for (unsigned i = 0; i < built->bvh.leaf8_count; i++)
        built->intersectors.closest(&(struct RTCIntersectFunctionNArguments){.context = &query.context, .primID = i});
    return query.triangle != NONE;
}

static struct ray ray_between(vec3 from, vec3 to)
{
    return (struct ray){from, FAR, normalised(minus(to, from)), 0, 0};
}

static vec3 place_on(const struct scene *scene, uint32_t triangle, vec2 barycentrics)
{
    struct corners corners = triangle_corners(scene, scene->triangles[triangle]);
    return interpolate3(corners.a, corners.b, corners.c, barycentrics);
}

/* From inside a convex shell. */
static void check_hits(struct leaf_intersectors intersectors)
{
    const struct scene *scene = &rig_shell((struct shell){16, 24, .radii = {1, 0.7f, 0.5f}}, GRID_NODES)->scene;
    const struct test_bvh *built = build_bvh(scene, 2, intersectors);
    uint32_t wrong = 0, escaped = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        vec3 target = place_on(scene, i, (vec2){0.2f, 0.7f});
        struct ray ray = ray_between(scene->probes[0], target);
        struct embree_query query = closest_hit(built, &ray);
        vec2 barycentrics = barycentrics_of_areas(query.areas);
        ray.t_max = length3(minus(target, ray.origin));
        wrong += query.triangle != i || fabsf(query.distance - ray.t_max) > 1e-5f
                 || fabsf(barycentrics.x - 0.2f) + fabsf(barycentrics.y - 0.7f) > 1e-3f;
        ray.t_max *= 0.999f;
        wrong += is_blocked(built, &ray);
        for (uint32_t j = 0; j < 4; j++) {
            ray = ray_between(ray.origin, place_on(scene, i, (vec2[]){{0, 0}, {1, 0}, {0, 1}, {0.5f, 0}}[j]));
            escaped += closest_hit(built, &ray).triangle == NONE || !is_blocked(built, &ray);
        }
    }
    CHECK_THAT(wrong == 0 && escaped == 0, "%u hits are wrong, and %u rays escape", wrong, escaped);
}

TEST(bvh, the_plain_intersectors_find_the_right_hits)
{
    check_hits(PLAIN_INTERSECTORS);
}

TEST(bvh, the_best_intersectors_find_the_right_hits)
{
    check_hits(best_leaf_intersectors());
}

/* One triangle faces two, on a slant, so the corner between those lies a rounding off its edge. */
TEST(bvh, no_ray_passes_through_a_t_junction)
{
    vec3 positions[5];
    struct scene scene = {.positions = positions,
                          .vertex_count = COUNT_OF(positions),
                          .triangles = (struct triangle[]){{{0, 1, 2}, 0}, {{0, 3, 4}, 0}, {{4, 3, 1}, 0}},
                          .triangle_count = 3,
                          .surfaces = &(struct surface){.flags = SURFACE_CASTS},
                          .materials = &(struct material){.alpha = 1}};
    uint32_t escaped = 0;
    for (uint32_t wall = 0; wall < 16; wall++) {
        struct frame frame = frame_about(sample_uniform_cone(UP, 2, sobol_2d(sequence_at(0, wall), 0)));
        for (size_t i = 0; i < COUNT_OF(positions); i++)
            positions[i] = from_frame(frame, (vec3[]){{-2, 0, 0}, {2, 0, 0}, {0, 2, 0}, {0, -2, 0}, {0.3f, 0, 0}}[i]);
        const struct test_bvh *built = build_bvh(&scene, 4, best_leaf_intersectors());
        for (uint32_t i = 0; i < 1024; i++) {
            vec3 seam = scaled(frame.x, 3 * to_fraction(hash(i)) - 1.5f);
            struct ray ray =
                ray_between(plus(seam, sample_uniform_cone(frame.z, 0.5f, sobol_2d(sequence_at(wall, i), 1))), seam);
            escaped += !is_blocked(built, &ray);
        }
    }
    CHECK_THAT(escaped == 0, "%u rays escape", escaped);
}

/* The rays graze the outermost corners of loose triangles, and so their boxes. */
TEST(bvh, no_box_rejects_a_ray_from_afar)
{
    struct scene *scene = &rig_shell((struct shell){16, 24, .radii = {1, 1, 1}}, GRID_NODES)->scene;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        if (i % 16)
            scene->triangles[i].corners[0] = scene->triangles[i].corners[1];
    const struct test_bvh *built = build_bvh(scene, 1e5f, best_leaf_intersectors());
    uint32_t met = 0, lost = 0, count = 1 << 16;
    for (uint32_t i = 0; i < count; i++) {
        vec3 target = scene->positions[scene->triangles[hash(i) % scene->triangle_count / 16 * 16].corners[i % 3]];
        vec3 origin = scaled(sample_uniform_cone(UP, 2, sobol_2d(sequence_at(1, i), 0)),
                             built->bvh.limits[i % built->bvh.tree_count]);
        struct ray ray = ray_between(origin, target);
        bool meets = hits_by_brute_force(built, &ray);
        met += meets, lost += meets && !is_blocked(built, &ray);
    }
    CHECK(built->bvh.tree_count > 2);
    CHECK_THAT(lost == 0 && met > count / 10, "of %u rays that meet a triangle, %u are lost", met, lost);
}

static float random_in(uint32_t seed, uint32_t which, float low, float high)
{
    return low + (high - low) * to_fraction(hash_pair(seed, which));
}

static vec3 random_place(const struct oriented_box *bounds, uint32_t seed)
{
    struct box box = bounds->box;
    vec3 within = {random_in(seed, 0, box.low.x, box.high.x), random_in(seed, 1, box.low.y, box.high.y),
                   random_in(seed, 2, box.low.z, box.high.z)};
    return plus(bounds->origin, from_frame(bounds->frame, scaled(within, 0.999f)));
}

/* Returns the triangle that the ray hits among the leaves that the region lists for it. */
static uint32_t hit_in_region(const struct test_bvh *built, const struct region *region, const struct ray *ray)
{
    uint32_t leaves = built->intersectors.find_region_leaves(region, ray);
    REQUIRE(leaves != NONE);
    struct embree_query query;
    query_begin(&query, built->scene, &built->bvh, built->tie_keys, ray, QUERY_CLOSEST);
    query_test_region(&query, &built->intersectors, region, leaves);
    return query.triangle;
}

/* The boxes straddle the shell, turned every way. */
static void check_regions(struct leaf_intersectors intersectors)
{
    const struct scene *scene = &rig_shell((struct shell){16, 24, .radii = {1, 0.7f, 0.5f}}, GRID_NODES)->scene;
    const struct test_bvh *built = build_bvh(scene, 2, intersectors);
    struct region region;
    uint32_t wrong = 0, hits = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        vec3 up = normalised((vec3){random_in(i, 3, -1, 1), random_in(i, 4, -1, 1), random_in(i, 5, -1, 1)});
        struct oriented_box bounds = {
            place_on(scene, i, (vec2){0.1f, 0.3f}), frame_about(up), {{-0.1f, -0.15f, -0.02f}, {0.1f, 0.05f, 0.03f}}};
        CHECK(!embree_bvh_gather(&built->bvh, intersectors, bounds, 0, &region));
        REQUIRE(embree_bvh_gather(&built->bvh, intersectors, bounds, MOST_REGION_TRIANGLES, &region));
        for (uint32_t k = 0; k < 16; k++) {
            vec3 from = random_place(&bounds, 32 * i + k);
            struct ray ray = {from, 1, minus(random_place(&bounds, 32 * i + k + 16), from), 0, 0};
            uint32_t expected = closest_hit(built, &ray).triangle;
            hits += expected != NONE;
            wrong += hit_in_region(built, &region, &ray) != expected;
            ray.direction = scaled(normalised(ray.direction), 0.3f);
            wrong += intersectors.find_region_leaves(&region, &ray) != NONE;
        }
    }
    CHECK_THAT(wrong == 0 && hits > 4 * scene->triangle_count, "%u answers are wrong; %u rays hit", wrong, hits);
}

TEST(bvh, a_region_gives_the_hits_of_a_traversal)
{
    check_regions(PLAIN_INTERSECTORS);
    check_regions(best_leaf_intersectors());
}

TEST(bvh, one_is_shared_by_all_who_ask_for_the_same_triangles)
{
    const struct scene *scene = &rig_shell((struct shell){8, 12, .radii = {1, 1, 1}}, GRID_NODES)->scene;
    struct scene fewer = *scene, copy = *scene;
    fewer.triangle_count--;
    copy.positions = test_keep(duplicate(scene->positions, scene->vertex_count, sizeof(vec3)), free);
    const struct scene *scenes[] = {scene, &copy, &fewer, scene};
    const struct embree_bvh *bvhs[COUNT_OF(scenes)];
    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        bvhs[i] = shared_bvh_acquire(
            (struct binary_bvh_options){scenes[i], surface_casts, .growth = i == 3, .lanes = 8, .test_cost = 10},
            &(struct error){0});
    CHECK(bvhs[0] && bvhs[1] == bvhs[0] && bvhs[2] != bvhs[0] && bvhs[3] != bvhs[0]);
    shared_bvh_release(bvhs[0]);
    CHECK(bvhs[1]->leaf8_count > 0);
    for (size_t i = 1; i < COUNT_OF(scenes); i++)
        shared_bvh_release(bvhs[i]);
}
