#include "tests/bench/shrubs.h"

#include "common/memory.h"

enum { LEAF_PIXELS = 64 };

static vec3 random_in_ball(unsigned short seed[3])
{
    vec3 point;
    do {
        point.x = (float)(2 * erand48(seed) - 1);
        point.y = (float)(2 * erand48(seed) - 1);
        point.z = (float)(2 * erand48(seed) - 1);
    } while (dot3(point, point) > 1);
    return point;
}

/* The leaves fill a ball of radius 1 that rests on the origin. */
static struct shape leaves(unsigned short seed[3])
{
    struct shape shape = {0};
    for (int i = 0; i < SHRUB_TRIANGLES / 2; i++) {
        vec3 corner = plus(random_in_ball(seed), (vec3){0, 1, 0}), along = normalised(random_in_ball(seed));
        vec3 across = normalised(cross3(along, random_in_ball(seed)));
        shape_add(&shape, shape_quad(corner, scaled(along, 0.05f), scaled(across, 0.03f)));
    }
    return shape;
}

static int leaf_material(struct sketch *sketch)
{
    uint32_t pixels[LEAF_PIXELS * LEAF_PIXELS];
    for (int i = 0; i < LEAF_PIXELS * LEAF_PIXELS; i++) {
        int x = i % LEAF_PIXELS - LEAF_PIXELS / 2, y = i / LEAF_PIXELS - LEAF_PIXELS / 2;
        pixels[i] = 4 * (x * x + y * y) < LEAF_PIXELS * LEAF_PIXELS ? 0xffffffff : 0x00ffffff;
    }
    return sketch_material(sketch, (struct sketch_material){.albedo = {0.1f, 0.25f, 0.08f},
                                                            .alpha_mode = "MASK",
                                                            .alpha = 1,
                                                            .double_sided = true,
                                                            .texture = {LEAF_PIXELS, LEAF_PIXELS, pixels}});
}

void shrubs_add(struct sketch *sketch, const vec3 *places, size_t count, float radius)
{
    unsigned short seed[3] = {1};
    vec4 *rotations = allocate(count, sizeof *rotations);
    vec3 *scales = allocate(count, sizeof *scales);
    for (size_t i = 0; i < count; i++) {
        rotations[i] = rotation_about((vec3){0, 1, 0}, 2 * PI * (float)erand48(seed));
        scales[i] = splat(radius * (float)(0.7 + 0.6 * erand48(seed)));
        scales[i].x *= i % 2 ? -1 : 1;
    }
    int material = leaf_material(sketch), mesh = sketch_mesh(sketch, leaves(seed), material);
    json_t *node = sketch_item(sketch, "nodes", sketch_node(sketch, mesh, (struct sketch_node){.name = "shrubs"}));
    json_object_set_new(node, "extras", json_pack("{s{sb}}", "lightfarm", "lightmap", false));
    int translation = sketch_floats(sketch, &places->x, count, 3),
        rotation = sketch_floats(sketch, &rotations->x, count, 4), scale = sketch_floats(sketch, &scales->x, count, 3);
    sketch_extend(
        sketch, node, "EXT_mesh_gpu_instancing",
        json_pack("{s{si si si}}", "attributes", "TRANSLATION", translation, "ROTATION", rotation, "SCALE", scale));
    free(rotations);
    free(scales);
}
