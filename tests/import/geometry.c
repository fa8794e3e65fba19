/* Every way in which glTF holds triangles and places them. */
#include <string.h>

#include "coordinator/import/gltf/gltf.h"
#include "tests/import/imported.h"

/* Replaces the floor's primitive. */
static void set_primitive(struct sketch *sketch, const char *text)
{
    amend(sketch, "meshes", 0, test_text("{'primitives': [%s]}", text));
}

static int add_accessor(struct sketch *sketch, const void *data, size_t size, const char *text)
{
    int accessor = sketch_push(sketch, "accessors", json_of(text));
    gltf_set_size(sketch_item(sketch, "accessors", accessor), "bufferView",
                  document_append_view(&sketch->document, data, size));
    return accessor;
}

TEST(import, transforms_nest_and_mirror)
{
    struct sketch *sketch = floor_sketch();
    int parent = sketch_node(
        sketch, NO_MESH,
        (struct sketch_node){.translation = {10, 0, 0}, .rotation = rotation_about((vec3){0, 0, 1}, PI / 2)});
    sketch_adopt(sketch, parent,
                 sketch_node(sketch, 0, (struct sketch_node){"Mirrored", {0, 2, 0}, .scale = {-1, 1, 3}}));
    const struct imported *it = import_sketch(sketch, "");
    const struct instance *mirrored = instance_named(it, "Mirrored");
    REQUIRE(mirrored && mirrored->mirrored && mirrored->first_triangle == 2);
    CHECK(it->model.primitive_count == 1 && it->model.triangle_count == 4);
    CHECK_NEAR(it->model.area, 16 + 48, 1e-4);
    CHECK_NEAR(corner_at(it, 2, 0).x, 8, 1e-5);
    CHECK_VECTOR(front_of(it, 2), -1, 0, 0);
    CHECK_VECTOR(it->scene.normals[it->scene.triangles[2].corners[0]], -1, 0, 0);
}

TEST(import, normals_stay_square_to_a_stretched_surface)
{
    struct sketch *sketch = floor_sketch();
    sketch_add(sketch, "Ramp", shape_quad((vec3){0}, (vec3){0, 0, 1}, (vec3){1, 1, 0}), 0);
    amend(sketch, "nodes", 1, "{'matrix': [4, 0, 0, 0, 0, 3, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]}");
    const struct imported *it = import_sketch(sketch, "");
    CHECK_VECTOR(it->scene.normals[it->scene.triangles[2].corners[0]], -0.6f, 0.8f, 0);
}

TEST(import, a_far_scene_keeps_its_precision)
{
    struct sketch *sketch = floor_sketch();
    const struct imported *near = import_sketch(sketch, "");
    amend(sketch, "nodes", 0, "{'translation': [6378137.125, 0, -900000.0625]}");
    const struct imported *far = import_sketch(sketch, "");
    CHECK(far->model.origin[0] == 6378137.125 && same_scene(near, far));
}

TEST(import, only_what_affects_the_light_changes_the_flat_scene)
{
    const struct imported *plain = import_sketch(floor_sketch(), "");
    struct sketch *sketch = floor_sketch();
    sketch_material(sketch, (struct sketch_material){"Unused", .albedo = splat(1)});
    sketch_camera(sketch, (vec3){0, 3, 3}, (vec3){0, 3, 0}, 1);
    sketch_add(sketch, "UCX_Floor", shape_floor(90, 5), 1);
    amend(sketch, "nodes", 0, "{'name': 'Ground'}");
    const struct imported *busy =
        import_sketch(sketch, "objects: [{match: Ground, priority: 3}]\nocclusion_distance: 4");
    CHECK(same_scene(plain, busy));
    REQUIRE(busy->model.camera_count == 1);
    struct view view = model_view(&busy->model, &busy->model.cameras[0]);
    CHECK_VECTOR(minus(view.target, view.position), 0, 0, -1);
}

TEST(import, strips_and_fans_face_one_way)
{
    static const float zigzag[] = {0, 0, 0, 0, 0, 1, 1, 0, 0, 1, 0, 1, 2, 0, 0},
                       ring[] = {0, 0, 0, 0, 0, 1, 1, 0, 1, 1, 0, 0};
    struct sketch *sketch = floor_sketch();
    int strip = sketch_floats(sketch, zigzag, 5, 3), fan = sketch_floats(sketch, ring, 4, 3);
    set_primitive(sketch,
                  test_text("{'attributes': {'POSITION': %d}, 'mode': 5}, {'attributes': {'POSITION': %d}, 'mode': 1},"
                            "{'attributes': {'POSITION': %d}, 'mode': 6.0}",
                            strip, fan, fan));
    const struct imported *it = import_sketch(sketch, "");
    REQUIRE(it->scene.triangle_count == 5 && it->model.primitives[1].index == 2);
    CHECK_NEAR(it->model.area, 2.5, 1e-6);
    for (uint32_t i = 0; i < 5; i++)
        CHECK_VECTOR(front_of(it, i), 0, 1, 0);
}

TEST(import, quantized_interleaved_and_sparse_accessors)
{
    static const int16_t spaced[] = {9, 0, 0, 0, 9, 0, 0, 32767, 9, 1, 1, 1}, moved[] = {-32768, 0, 0};
    struct sketch *sketch = floor_sketch();
    int positions =
        add_accessor(sketch, spaced, sizeof spaced,
                     "{'componentType': 5122, 'normalized': true, 'type': 'VEC3', 'count': 3, 'byteOffset': 2}");
    json_int_t place = document_append_view(&sketch->document, "\2", 1);
    amend(sketch, "bufferViews", (int)place - 1, "{'byteStride': 8}");
    amend(sketch, "accessors", positions,
          test_text("{'sparse': {'count': 1, 'indices': {'bufferView': %lld, 'componentType': 5121}, 'values': "
                    "{'bufferView': %lld}}}",
                    place, document_append_view(&sketch->document, moved, sizeof moved)));
    set_primitive(sketch, test_text("{'attributes': {'POSITION': %d}}", positions));
    const struct imported *it = import_sketch(sketch, "");
    CHECK_VECTOR(corner_at(it, 0, 1), 0, 0, 1);
    CHECK_VECTOR(corner_at(it, 0, 2), -1, 0, 0);
}

TEST(import, primitives_that_share_vertices_take_only_their_own)
{
    struct sketch *sketch = floor_sketch();
    size_t positions =
        gltf_size(json_array_get(gltf_get(sketch_item(sketch, "meshes", 0), "primitives"), 0), "attributes/POSITION");
    const char *half = test_text("{'attributes': {'POSITION': %zu}, 'indices': %lld}", positions,
                                 accessor_append_corners(&sketch->document, (uint32_t[]){1, 2, 3}, 3));
    set_primitive(sketch, test_text("%s, %s", half, half));
    const struct imported *it = import_sketch(sketch, "");
    CHECK(it->model.primitives[0].positions == it->model.primitives[1].positions && it->scene.vertex_count == 6);
}

TEST(import, only_the_default_scene_is_there)
{
    struct sketch *sketch = floor_sketch();
    sketch_add(sketch, "Other", shape_floor(1, 0), 0);
    amend(sketch, NULL, 0, "{'scene': 1, 'scenes': [{'nodes': [0]}, {'nodes': [1]}]}");
    CHECK_NEAR(import_sketch(sketch, "")->model.area, 1, 1e-6);
}

TEST(import, gpu_instances_become_nodes)
{
    struct sketch *sketch = floor_sketch();
    int moves = sketch_floats(sketch, (float[]){0, 1, 0, 0, 2, 0}, 2, 3),
        scales = sketch_floats(sketch, (float[]){1, 1, 1, 2, 1, 1}, 2, 3);
    sketch_extend(sketch, sketch_item(sketch, "nodes", 0), "EXT_mesh_gpu_instancing",
                  json_of(test_text("{'attributes': {'TRANSLATION': %d, 'SCALE': %d}}", moves, scales)));
    amend(sketch, "nodes", 0, "{'scale': [1, 10, 1]}");
    const struct imported *it = import_sketch(sketch, "");
    CHECK(it->model.instance_count == 2 && instance_named(it, "Floor_1")
          && !gltf_get(it->document.root, "extensionsUsed"));
    CHECK_NEAR(it->model.area, 48, 1e-5);
    CHECK_NEAR(corner_at(it, 2, 0).y, 20, 1e-5);
}

TEST(import, morph_weights_of_mesh_and_node)
{
    struct sketch *sketch = floor_sketch();
    int lift = sketch_floats(sketch, (float[]){0, 8, 0, 0, 8, 0, 0, 8, 0, 0, 8, 0}, 4, 3);
    amend_primitive(sketch, 0, test_text("{'targets': [{'POSITION': %d}]}", lift));
    amend(sketch, "meshes", 0, "{'weights': [0.25]}");
    amend(sketch, "nodes", sketch_node(sketch, 0, (struct sketch_node){0}), "{'weights': [0.5]}");
    const struct imported *it = import_sketch(sketch, "");
    CHECK_NEAR(corner_at(it, 0, 0).y, 2, 1e-5);
    CHECK_NEAR(corner_at(it, 2, 0).y, 4, 1e-5);
}

TEST(import, a_skin_follows_its_joints_and_not_its_node)
{
    static const uint8_t joints[16] = {0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1},
                         weights[16] = {51, 204, 0, 0, 51, 204, 0, 0, 51, 204, 0, 0, 51, 204};
    struct sketch *sketch = floor_sketch();
    amend_primitive(sketch, 0,
                    test_text("{'attributes': {'JOINTS_0': %d, 'WEIGHTS_0': %d}}",
                              add_accessor(sketch, joints, 16, "{'componentType': 5121, 'type': 'VEC4', 'count': 4}"),
                              add_accessor(sketch, weights, 16,
                                           "{'componentType': 5121, 'normalized': true, 'type': 'VEC4', 'count': 4}")));
    float binds[32] = {[0] = 1, [5] = 1, [10] = 1, [15] = 1, [16] = 1, [21] = 1, [26] = 1, [29] = -5, [31] = 1};
    sketch_node(sketch, NO_MESH, (struct sketch_node){.translation = {0, 5, 0}});
    sketch_node(sketch, NO_MESH, (struct sketch_node){.translation = {0, 15, 0}});
    sketch_push(sketch, "skins",
                json_of(test_text(
                    "{'joints': [1, 2], 'inverseBindMatrices': %d}",
                    add_accessor(sketch, binds, sizeof binds, "{'componentType': 5126, 'type': 'MAT4', 'count': 2}"))));
    amend(sketch, "nodes", 0, "{'skin': 0, 'translation': [0, 100, 0]}");
    CHECK_NEAR(corner_at(import_sketch(sketch, ""), 0, 0).y, 0.2 * 5 + 0.8 * 10, 1e-4);
}

TEST(import, a_very_long_chain_of_nodes)
{
    struct sketch *sketch = floor_sketch();
    int top = 0;
    for (int i = 0; i < 50000; i++)
        top = sketch_push(sketch, "nodes", json_pack("{s[i] s[iii]}", "children", top, "translation", 0, 1, 0));
    amend(sketch, "scenes", 0, test_text("{'nodes': [%d]}", top));
    CHECK(import_sketch(sketch, "objects: [{match: '*', priority: 1}]")->model.origin[1] == 50000);
}

TEST(import, inconsistent_scenes_are_refused)
{
    static const char *const cases[][3] = {
        {"accessors", "{'count': 100000}", "does not fit its bufferView"},
        {"accessors", "{'count': 1073741824}", "passes a limit"},
        {"accessors", "{'count': 2}", "has 2 vertices"},
        {"accessors", "{'count': -1}", "/accessors/0/count is not a whole number"},
        {"accessors", "{'count': 100000000, 'bufferView': null}", "has no data"},
        {"accessors", "{'type': 'VEC2'}", "wrong type for POSITION"},
        {"bufferViews", "{'byteOffset': 4000}", "bufferView 0 does not fit"},
        {"nodes", "{'children': [0]}", "loop of parents"},
        {"nodes", "{'mesh': 3}", "/nodes/0/mesh refers to something"},
        {"nodes", "{'mesh': null}", "no triangles"},
        {"nodes", "{'scale': [0, 1, 1]}", "have no area"},
        {"nodes", "{'scale': [1, 1]}", "/nodes/0/scale"},
        {"nodes", "{'scale': [1e300, 1, 1e300]}", "reaches beyond"},
        {NULL, "{'asset': {'version': '1.0'}}", "not glTF 2.0"},
        {NULL, "{'extensionsRequired': ['ACME_folded_meshes']}", "ACME_folded_meshes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sketch *sketch = floor_sketch();
        amend(sketch, cases[i][0], 0, cases[i][1]);
        const struct imported *it = try_sketch(sketch, "");
        CHECK_REFUSED(it, cases[i][2]);
        CHECK_REFUSED(it, "scene.glb");
    }
}

TEST(import, bad_vertices_are_refused)
{
    struct sketch *sketch = floor_sketch();
    amend_primitive(
        sketch, 0,
        test_text("{'indices': %lld}", accessor_append_corners(&sketch->document, (uint32_t[]){0, 1, 4}, 3)));
    CHECK_REFUSED(try_sketch(sketch, ""), "uses vertex 4 of 4");
    sketch = floor_sketch();
    memcpy(sketch->document.binary.data + 16, &(float){NAN}, sizeof(float));
    CHECK_REFUSED(try_sketch(sketch, ""), "not finite, at vertex 1 of node 'Floor'");
}

TEST(import, instances_count_against_the_limit_before_they_are_made)
{
    struct sketch *sketch = floor_sketch();
    int ball = sketch_mesh(sketch, shape_sphere(1, 128), 0);
    for (int i = 0; i < 10000; i++)
        sketch_node(sketch, ball, (struct sketch_node){0});
    CHECK_REFUSED(try_sketch(sketch, ""), "passes a limit");
}
