/* Tests what an export does for Unity's importer. */
#include "tests/export/exported.h"

TEST(export, unity_gets_no_lone_root_node)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(1, 0), NO_MATERIAL);
    const struct baked *baked = bake_sketch(&sketch, "cpu", "samples: 1");
    CHECK(json_array_size(json_at(EXPORT(baked, "unity", "--target", "unity")->scene.root, "scenes/0/nodes")) == 2);
    CHECK(json_array_size(json_at(EXPORT(baked, "plain", NULL)->scene.root, "scenes/0/nodes")) == 1);
}

TEST(export, unity_gets_each_lamps_own_name_and_intensity)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(1, 0), NO_MATERIAL);
    for (int i = 1; i <= 2; i++)
        sketch_light(&sketch, (struct sketch_light){"point", i, {0, i, 0}, .name = "lamp"});
    const struct exported *exported = EXPORT(bake_sketch(&sketch, "cpu", "samples: 1"), "out", "--target", "unity",
                                             "--keep-lights", "--exposure", "4");
    const json_t *lights = json_at(exported->manifest, "lights");
    CHECK(!json_equal(json_at(lights, "0/name"), json_at(lights, "1/name")));
    for (int i = 0; i < 2; i++) {
        const json_t *node = json_at(exported->scene.root, "nodes/%d", (int)NUMBER_AT(lights, "%d/node", i));
        CHECK(json_equal(json_at(lights, "%d/name", i), json_at(node, "name")));
        CHECK_NEAR(NUMBER_AT(lights, "%d/intensity", i), 4 * (i + 1), 1e-6);
    }
}
