#include "tests/worker/shells.h"

#include "kernels/warps.h"

static vec3 place_within(struct shell shell, vec3 point)
{
    return from_frame(frame_about(normalised((vec3){0.3f, -0.5f, 0.8f})), product(point, shell.radii));
}

/* The same bits for every triangle that shares it. */
static vec3 vertex(struct shell shell, uint32_t ring, uint32_t segment)
{
    vec2 down = on_circle(0.5f * ring / shell.rings),
         round = on_circle((float)(segment % shell.segments) / shell.segments);
    float radius = ring % shell.rings ? down.y : 0;
    return place_within(shell, (vec3){radius * round.x, down.x, radius * round.y});
}

static struct shape shape_face(struct shell shell, vec3 a, vec3 b, vec3 c)
{
    if (!shell.splintered)
        return shape_triangle(a, b, c);
    vec3 near_edge = interpolate3(a, b, c, (vec2){0.5f, 0.004f});
    return shape_joined(shape_triangle(a, b, near_edge),
                        shape_joined(shape_triangle(b, c, near_edge), shape_triangle(c, a, near_edge)));
}

static struct shape shape_ring(struct shell shell, uint32_t ring)
{
    struct shape shape = {0};
    for (uint32_t segment = 0; segment < shell.segments; segment++) {
        vec3 a = vertex(shell, ring, segment), b = vertex(shell, ring + 1, segment);
        vec3 c = vertex(shell, ring + 1, segment + 1), d = vertex(shell, ring, segment + 1);
        if (ring + 1 < shell.rings)
            shape_add(&shape, shape_face(shell, a, b, c));
        if (ring > 0)
            shape_add(&shape, shape_face(shell, a, c, d));
    }
    return shape;
}

static struct shape shape_shell(struct shell shell)
{
    struct shape shape = {0};
    for (uint32_t ring = 0; ring < shell.rings; ring++)
        shape_add(&shape, shape_ring(shell, ring));
    return shape_with(shape, 0);
}

struct rig *rig_shell(struct shell shell, enum nodes nodes)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "shell", shape_shell(shell),
               sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.9f)}));
    bool grounded = nodes == EXACT_NODES;
    if (grounded)
        sketch_add(&sketch, "ground", shape_floor(1e5f, -10), NO_MATERIAL);
    vec3 probe = place_within(shell, (vec3){0.1f, -0.2f, 0.15f});
    struct rig *rig = rig_sketch(&sketch, test_text("texels_per_unit: 8\nbounces: 3\nrussian_roulette: false\n"
                                                    "environment: {color: 1000}\n"
                                                    "probes: {positions: [[%.9g, %.9g, %.9g]]}\n%s",
                                                    probe.x, probe.y, probe.z,
                                                    grounded ? "objects: [{match: ground, lightmap: false}]" : ""));
    struct scene *scene = &rig->scene;
    vec3 step = scaled(normalised((vec3){3, -2, 1}), shell.distance);
    for (uint32_t i = 0; i < scene->vertex_count; i++)
        scene->positions[i] = plus(scene->positions[i], step);
    scene->probes[0] = plus(scene->probes[0], step);
    return rig;
}

struct rig *rig_instanced_shell(struct shell shell)
{
    struct sketch sketch = sketch_create();
    struct shape shape = shape_shell(shell);
    size_t count = 2 + (3 << 18) / shape.corner_count;
    int mesh = sketch_mesh(&sketch, shape, sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.9f)}));
    for (size_t i = 0; i < count; i++)
        sketch_node(&sketch, mesh,
                    (struct sketch_node){"shell",
                                         {shell.distance + 9.0 * (double)(i % 40), 0, 9 * floor((double)i / 40)},
                                         rotation_about((vec3){0.6f, 0, 0.8f}, 1),
                                         {-1.3f, 0.7f, 1.1f}});
    sketch_add(&sketch, "speck", shape_moved(shape_floor(0.01f, 0), (vec3){shell.distance, 0, 0}), NO_MATERIAL);
    struct rig *rig = rig_sketch(&sketch, test_text("bounces: 3\nrussian_roulette: false\nenvironment: {color: 1000}\n"
                                                    "probes: {positions: [[%.9g, 0.011, 0.007]]}\n"
                                                    "objects: [{match: shell, lightmap: false}]",
                                                    shell.distance));
    REQUIRE(rig->scene.instance_count == count);
    return rig;
}

static void release_tree(void *bvh)
{
    device_bvh_free(bvh);
    free(bvh);
}

const struct device_bvh *tree_of(const struct scene *scene, enum nodes nodes)
{
    struct device_bvh *bvh = test_keep(allocate(1, sizeof *bvh), release_tree);
    REQUIRE(device_bvh_build(scene, bvh, &(struct error){0}));
    REQUIRE(bvh->quantised == (nodes == GRID_NODES));
    return bvh;
}
