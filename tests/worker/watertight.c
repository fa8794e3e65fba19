/* No light gets into a closed mesh, though rays are aimed at the very vertices and edges that its triangles share. */
#include "common/tracer/tracer.h"
#include "kernels/random.h"
#include "kernels/surface.h"
#include "tests/worker/shells.h"

enum { AIMS_A_TRIANGLE = 9 };

static const struct shell SHELLS[] = {
    {16, 24, .radii = {1, 1, 1}},
    {16, 24, .radii = {1, 0.7f, 0.5f}, .distance = 3000},
    {2, 400, .radii = {1, 2, 0.05f}},
    {150, 3, .radii = {0.3f, 2, 1}, .distance = 40},
    {2, 4, .radii = {1, 2, 1}, .splintered = true},
};

static uint32_t aim_count(const struct scene *scene)
{
    if (scene->instance_count)
        return AIMS_A_TRIANGLE * scene->prototype_triangle_count;
    uint32_t triangles = 0;
    while (triangles < scene->triangle_count && scene->triangles[triangles].surface == 0)
        triangles++;
    return AIMS_A_TRIANGLE * triangles;
}

/* From the probe to each corner, the middle of each edge, and one more place on it. */
static vec3 aim(const struct scene *scene, uint32_t index)
{
    struct corners triangle =
        corners_of(scene, triangle_id_of(scene->instance_count ? 0 : NONE, index / AIMS_A_TRIANGLE));
    vec3 corners[] = {triangle.a, triangle.b, triangle.c};
    vec3 from = minus(corners[index % 3], scene->probes[0]), to = minus(corners[(index + 1) % 3], scene->probes[0]);
    float ways[] = {0, 0.5f, to_fraction(hash(index))};
    return normalised(plus_scaled(from, minus(to, from), ways[index / 3 % 3]));
}

/* So far off that rounding their places does not spoil the aim. */
static void put_lamps_behind_aims(struct scene *scene)
{
    uint32_t count = aim_count(scene);
    scene->lights = reallocate(scene->lights, count, sizeof *scene->lights);
    for (uint32_t i = 0; i < count; i++) {
        vec3 position = plus_scaled(scene->probes[0], aim(scene, i), 2e4f);
        scene->lights[scene->light_count++] =
            (struct light){LIGHT_POINT, splat(1e9f), position, DOWN, {1, 0, 0}, .mask_channel = NONE};
    }
}

/* Of the texels or probes, how many get any light. */
static uint32_t count_lit(struct rig *rig, enum lease_kind kind, uint32_t samples)
{
    const struct lease *lease = ask(rig, (struct lease_spec){.kind = kind, .sample_count = samples});
    uint32_t spec = kind == LEASE_PROBES ? PROBE_TERMS : BASIC_TERMS, lit = 0;
    const vec4 *row = lease->answer;
    for (uint32_t i = 0; i < lease->spec.item_count; i++, row += spec)
        lit += row[0].x != 0 || row[1].x != 0;
    return lit;
}

/* First the sky, for paths that bounce about; then the lamps alone; and last a hole, which must show. */
static void check_shell(struct shell shell, enum nodes nodes, const char *device)
{
    struct rig *rig = nodes == INSTANCE_NODES ? rig_instanced_shell(shell) : rig_shell(shell, nodes);
    struct scene *scene = &rig->scene;
    const char *name = test_text("%u by %u at %g m", shell.rings, shell.segments, shell.distance);
    tree_of(scene, nodes);
    load_on(rig, device);
    uint32_t lit = count_lit(rig, LEASE_TEXELS, 32);
    CHECK_THAT(lit == 0, "%s: the sky reaches %u texels", name, lit);
    CHECK_THAT(count_lit(rig, LEASE_PROBES, LARGEST_PASS / 4) == 0, "%s: the sky reaches the probe", name);

    scene->sky.radiance = splat(0);
    scene->settings.bounces = 0;
    put_lamps_behind_aims(scene);
    load_on(rig, device);
    CHECK_THAT(count_lit(rig, LEASE_PROBES, LARGEST_PASS) == 0, "%s: an aimed shadow ray gets out", name);

    struct triangle *triangles = scene->instance_count ? scene->prototype_triangles : scene->triangles;
    for (uint32_t i = 0; i < aim_count(scene) / AIMS_A_TRIANGLE / 8; i++)
        triangles[i].corners[0] = triangles[i].corners[1];
    load_on(rig, device);
    CHECK_THAT(count_lit(rig, LEASE_PROBES, LARGEST_PASS) == 1, "%s: a hole lets no light in", name);
    rig_close(rig);
}

TEST_ON_DEVICES(worker, closed_meshes_are_watertight)
{
    for (size_t i = 0; i < COUNT_OF(SHELLS); i++)
        check_shell(SHELLS[i], GRID_NODES, device);
}

/* Slow, since exact nodes have kernels of their own to compile. */
TEST_ON_DEVICES(slow_worker, closed_meshes_on_a_huge_ground_are_watertight)
{
    for (size_t i = 0; i < COUNT_OF(SHELLS); i++)
        check_shell(SHELLS[i], EXACT_NODES, device);
}

TEST_ON_DEVICES(worker, instances_are_watertight)
{
    for (size_t i = 0; i < 4; i++)
        check_shell(SHELLS[i], INSTANCE_NODES, device);
}

/* A lease cannot aim a path's own ray. */
TEST(worker, aimed_rays_find_a_closest_hit_on_the_cpu)
{
    for (size_t i = 0; i < COUNT_OF(SHELLS); i++) {
        const struct scene *scene = &rig_shell(SHELLS[i], GRID_NODES)->scene;
        struct tracer *tracer = tracer_create(scene, TRACER_LIGHT, &(struct error){0});
        REQUIRE(tracer);
        uint32_t escaped = 0, count = aim_count(scene);
        for (uint32_t j = 0; j < count; j++)
            escaped +=
                tracer_closest(tracer, (struct ray){scene->probes[0], FAR, aim(scene, j), 0, 0}).triangle == NONE;
        CHECK_THAT(escaped == 0, "of %u rays, %u escape", count, escaped);
        tracer_destroy(tracer);
    }
}
