/* GPU instancing leaves an export as it came, unless its instances have lightmaps. */
#include "tests/export/exported.h"
#include "tests/transport/known.h"

#define INSTANCING "EXT_mesh_gpu_instancing"

static const struct baked *bake_posts(bool lightmapped)
{
    const float places[] = {-1, 0, 0, 0, 0, 0, 1, 0, 0};
    struct sketch sketch = sketch_create();
    int posts = add_black(&sketch, "posts", shape_box(splat(0), (vec3){0.3f, 1, 0.3f}));
    int translation = sketch_floats(&sketch, places, 3, 3);
    sketch_extend(&sketch, sketch_item(&sketch, "nodes", posts), INSTANCING,
                  json_pack("{s{si}}", "attributes", "TRANSLATION", translation));
    add_black(&sketch, "floor", shape_floor(4, 0));
    return bake_sketch(&sketch, "cpu", NOON "samples: 1\nobjects: [{match: posts, lightmap: %s}]",
                       lightmapped ? "true" : "false");
}

/* The importer would expand the instances, so this reads the file's JSON chunk, which follows 20 bytes of headers. */
static json_t *raw_json(const struct exported *exported)
{
    struct bytes glb = test_read(test_text("%s/scene.glb", exported->folder));
    json_t *root = json_loadb((const char *)glb.data + 20, glb.size - 20, JSON_DISABLE_EOF_CHECK, NULL);
    REQUIRE(root);
    return root;
}

TEST(export, gpu_instancing_is_kept_where_there_is_no_lightmap)
{
    const struct baked *baked = bake_posts(false);
    const struct exported *kept = EXPORT(baked, "kept", NULL);
    json_t *root = raw_json(kept);
    CHECK(json_array_size(json_at(root, "nodes")) == 2 && json_at(root, "nodes/0/mesh"));
    size_t accessor = (size_t)NUMBER_AT(root, "nodes/0/extensions/" INSTANCING "/attributes/TRANSLATION");
    CHECK(NUMBER_AT(root, "accessors/%zu/count", accessor) == 3);
    CHECK(NUMBER_AT(kept->manifest, "instances/0/node") == 1);
    json_decref(root);

    const struct baked *again = bake_job(test_job(test_text("%s/scene.glb", kept->folder), NOON "samples: 16"), "cpu");
    for (int i = -1; i <= 1; i++)
        CHECK_NEAR(baked_grey(again, (vec3){(float)i + 0.15f, 1, 0.15f}, UP), 100, 0.1);
}

TEST(export, gpu_instances_become_nodes_for_lightmaps_and_for_engines_without_it)
{
    const struct exported *all[] = {EXPORT(bake_posts(true), "lit", NULL),
                                    EXPORT(bake_posts(false), "godot", "--target", "godot")};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        json_t *root = raw_json(all[i]);
        CHECK(json_array_size(json_at(root, "nodes/0/children")) == 3 && !json_at(root, "nodes/0/extensions"));
        json_decref(root);
    }
}
