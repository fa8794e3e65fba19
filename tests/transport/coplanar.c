/* Triangles that overlap in one plane. The scenes are tilted, so that rounding puts either of them in front. */
#include "tests/transport/known.h"

#define TILT ((vec3){0.36f, 0.8f, 0.48f})

/* Turns the shape's Y axis to TILT. */
static void add_tilted(struct sketch *sketch, const char *name, struct shape shape, struct sketch_material material)
{
    struct frame frame = frame_about(TILT);
    for (struct shape_corner *corner = shape.corners; corner < shape.corners + shape.corner_count; corner++)
        corner->position = from_frame(frame, (vec3){corner->position.z, corner->position.x, corner->position.y});
    sketch_add(sketch, name, shape_with(shape, SHAPE_UVS), sketch_material(sketch, material));
}

struct sheet {
    float size;
    bool faces_up;
    struct sketch_material material;
};

/* The mean light on a small floor, 10 cm under two layers in one plane. */
static vec3 light_under(const struct sheet layers[2], int first, const char *device, const char *keys)
{
    struct sketch sketch = sketch_create();
    add_tilted(&sketch, "floor", shape_floor(0.25f, 0), (struct sketch_material){0});
    for (int i = 0; i < 2; i++) {
        struct sheet layer = layers[first ^ i];
        struct shape shape = shape_floor(layer.size, 0.1f);
        add_tilted(&sketch, "layer", layer.faces_up ? shape : shape_flipped(shape), layer.material);
    }
    const struct baked *baked =
        bake_sketch(&sketch, device, "%sobjects: [{match: layer, lightmap: false}, {match: floor, cast: false}]", keys);
    return baked_everywhere(baked).mean;
}

/* So near a large emitter, the paths' own rays bring most of its light. */
TEST_ON_DEVICES(coplanar, a_flush_emitter_gives_all_its_light_in_either_order)
{
    const struct sheet layers[] = {{7, .material.emission = splat(1)}, {.size = 9}};
    for (int first = 0; first < 2; first++)
        CHECK_COLOUR(light_under(layers, first, device, ""), splat(PI), 0.01, 0);
}

#define FROM_BELOW "lights: [{type: sun, direction: [0.36, 0.8, 0.48], intensity: 100, angle: 0}]\nsamples: 64\n"

TEST_ON_DEVICES(coplanar, the_later_of_two_like_faces_is_hit)
{
    const struct sheet layers[] = {{7, .material.albedo = {1, 0, 0}}, {9, .material.albedo = {0, 1, 0}}};
    for (int first = 0; first < 2; first++)
        CHECK_COLOUR(light_under(layers, first, device, FROM_BELOW), scaled(layers[!first].material.albedo, 100), 0.01,
                     0.2);
}

TEST_ON_DEVICES(coplanar, a_front_is_hit_before_a_back_and_a_decal_before_its_wall)
{
    const uint32_t pixels[] = {0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff, 0};
    const struct sheet pairs[][2] = {
        {{7, .material.albedo = {1, 0, 0}}, {9, true, {.albedo = {0, 1, 0}}}},
        {{7, .material = {.albedo = {1, 0, 0}, .alpha_mode = "MASK", .alpha = 1, .texture = {5, 1, pixels, false}}},
         {9, .material.albedo = {0, 1, 0}}}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        CHECK_COLOUR(light_under(pairs[i], 0, device, FROM_BELOW), ((vec3){100, 0, 0}), 0.01, 0.2);
}
