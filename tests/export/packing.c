/* Tests that each engine gets meshes in an encoding that it reads. */
#include "tests/export/exported.h"

static const struct baked *bake_packed(void)
{
    struct sketch sketch = sketch_packed();
    return bake_sketch(&sketch, "cpu", "samples: 1\ntexels_per_unit: 8\nobjects: [{match: Unlit, lightmap: false}]");
}

static vec4 sum_of_corners(struct corner_values corners, size_t triangle)
{
    return plus4(plus4(corners.values[3 * triangle], corners.values[3 * triangle + 1]),
                 corners.values[3 * triangle + 2]);
}

/* The codec may turn a triangle's corners round. */
static void check_same_meshes(const struct document *got, const struct document *wanted, const char *attribute,
                              float tolerance)
{
    REQUIRE(gltf_count(got, "meshes") == 2 && gltf_count(wanted, "meshes") == 2);
    for (size_t mesh = 0, compared = 0; mesh < 2; mesh++) {
        const json_t *primitive = json_at(wanted->root, "meshes/%zu/primitives/0", mesh);
        CHECK(mesh == 0 || compared || gltf_get(primitive, attribute));
        if (!gltf_get(primitive, attribute))
            continue;
        struct corner_values a = corner_values(got, json_at(got->root, "meshes/%zu/primitives/0", mesh), attribute),
                             b = corner_values(wanted, primitive, attribute);
        REQUIRE(a.count == b.count);
        for (size_t i = 0; i < a.count / 3; i++, compared++)
            CHECK(length3(minus(xyz(sum_of_corners(a, i)), xyz(sum_of_corners(b, i)))) <= tolerance);
    }
}

TEST(packing, godot_and_bevy_get_floats)
{
    const struct baked *baked = bake_packed();
    const struct exported *plain = EXPORT(baked, "plain", NULL);
    CHECK(gltf_uses(plain->scene.root, QUANTIZATION) && !gltf_uses(plain->scene.root, MESHOPT));
    CHECK(!gltf_get(plain->scene.root, KEY_COMPRESSED));
    for (int i = 0; i < 2; i++) {
        const char *target = i ? "bevy" : "godot";
        const struct document *scene = &EXPORT(baked, target, "--target", target)->scene;
        CHECK(!gltf_uses(scene->root, QUANTIZATION) && !json_array_size(gltf_get(scene->root, "extensionsRequired")));
        for (size_t mesh = 0; mesh < gltf_count(scene, "meshes"); mesh++) {
            const json_t *primitive = json_at(scene->root, "meshes/%zu/primitives/0", mesh);
            CHECK(accessor_layout(gltf_follow(scene, "accessors", primitive, "attributes/NORMAL")).component_type
                  == COMPONENT_FLOAT);
        }
        check_same_meshes(scene, &plain->scene, "attributes/NORMAL", 0.03f);
    }
}

TEST(packing, a_compressed_scene_is_compressed_again_for_three)
{
    const struct baked *baked = bake_packed();
    const struct exported *plain = EXPORT(baked, "plain", NULL), *three = EXPORT(baked, "three", "--target", "three");
    CHECK(json_is_true(json_at(three->manifest, "meshopt")));
    CHECK(test_read(test_path("three/scene.glb")).size < 0.7 * test_read(test_path("plain/scene.glb")).size);
    check_same_meshes(&three->scene, &plain->scene, "attributes/POSITION", 1e-6f);
    check_same_meshes(&three->scene, &plain->scene, "attributes/NORMAL", 0.06f);
    check_same_meshes(&three->scene, &plain->scene, "attributes/TEXCOORD_1", 4e-5f);
}
