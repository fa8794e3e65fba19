/* Rules that are limited by material, by node or by a box, and the list of names that `check --objects` gives. */
#include <string.h>

#include "tests/export/exported.h"
#include "tests/transport/known.h"

/* The node "level" has a row of four tiles of 1 m along X from 0: two of stone, and then two of wood. The node "annex"
 * has one more of wood, from 5. */
static const char *tiles_job(const char *keys)
{
    struct sketch sketch = sketch_create();
    int stone = sketch_material(&sketch, (struct sketch_material){.name = "stone"}),
        wood = sketch_material(&sketch, (struct sketch_material){.name = "wood"});
    struct shape tiles[5];
    for (int i = 0; i < 5; i++)
        tiles[i] = shape_moved(shape_floor(1, 0), (vec3){(float)i + (i < 4 ? 0.5f : 1.5f), 0, 0});
    int mesh = sketch_mesh(&sketch, shape_joined(tiles[0], tiles[1]), stone);
    sketch_primitive(&sketch, mesh, shape_joined(tiles[2], tiles[3]), wood);
    sketch_node(&sketch, mesh, (struct sketch_node){.name = "level"});
    sketch_add(&sketch, "annex", tiles[4], wood);
    sketch_light(&sketch, (struct sketch_light){"point", 7, {1, 2, 3}, .name = "bulb"});
    return test_job(test_scene(&sketch, "tiles.glb"), keys);
}

static json_t *listed(const char *keys)
{
    struct command *check = RUN(LIGHTFARM, "check", tiles_job(keys), "--objects", "--json");
    REQUIRE(CHECK_STATUS(check, 0));
    return read_json(check->out_path);
}

static double field_of(const json_t *lists, const char *list, const char *name, const char *key)
{
    const json_t *entry;
    size_t i;
    json_array_foreach (json_object_get(lists, list), i, entry)
        if (strcmp(json_string_value(json_object_get(entry, "name")), name) == 0)
            return NUMBER_AT(entry, "%s", key);
    return NAN;
}

/* Each is in tiles' worth of texels at the job's density. */
static void check_texels(const char *keys, double stone, double wood, double annex)
{
    const json_t *lists = listed(keys);
    CHECK_NEAR(field_of(lists, "materials", "stone", "texels") / 256, stone, 0.12 * stone);
    CHECK_NEAR(field_of(lists, "materials", "wood", "texels") / 256, wood, 0.12 * wood);
    CHECK_NEAR(field_of(lists, "nodes", "annex", "texels") / 256, annex, 0.12 * annex);
}

#define FIRST_TILE "box: {min: [0, -1, -1], max: [1, 1, 1]}"

TEST(selection, check_lists_nodes_materials_and_lamps)
{
    const json_t *lists = listed("");
    CHECK_NEAR(field_of(lists, "nodes", "level", "share"), 0.8, 0.03);
    CHECK(field_of(lists, "nodes", "level", "triangles") == 8 && field_of(lists, "lamps", "bulb", "intensity") == 7);
    CHECK(field_of(lists, "nodes", "level", "texels") + field_of(lists, "nodes", "annex", "texels")
          == NUMBER_AT(lists, "texels"));
    struct command *check = RUN(LIGHTFARM, "check", tiles_job(""), "--objects");
    CHECK_SAYS(check, "  annex\n");
    CHECK_SAYS(check, "  wood\n");
    CHECK_SAYS(check, "  bulb\n");
}

TEST(selection, object_rules_take_a_material_a_node_and_a_box)
{
    check_texels("", 2, 3, 1);
    check_texels("objects: [{material: wood, texel_scale: 2}]", 2, 12, 4);
    check_texels("objects: [{match: level, material: 'w*', lightmap: false}]", 2, 1, 1);
    check_texels("objects: [{" FIRST_TILE ", texel_scale: 3}]", 10, 3, 1);
    check_texels("objects: [{" FIRST_TILE ", texel_scale: 3}, {match: level, texel_scale: 1}]", 2, 3, 1);
}

TEST(selection, material_rules_take_a_node_and_a_box)
{
    const char *rules[] = {"match: '*', " FIRST_TILE, "match: wood, node: annex"};
    for (int i = 0; i < 2; i++) {
        const struct baked *baked = bake_job(
            tiles_job(test_text("materials: [{%s, emission: 1000}]\nsamples: 4096\ntexels_per_unit: 2\n"
                                "probes: {positions: [[0.5, 0.05, 0], [1.5, 0.05, 0], [3.5, 0.05, 0], [5.5, 0.05, 0]]}",
                                rules[i])),
            "cpu");
        for (uint32_t probe = 0; probe < 4; probe++)
            CHECK_THAT((baked_probe_irradiance(baked, probe, DOWN).x > 2000) == (probe == 3u * i), "rule %d, probe %u",
                       i, probe);
    }
}

TEST(selection, a_rule_that_fits_nothing_is_named_and_a_bad_one_is_refused)
{
    CHECK_SAYS(RUN(LIGHTFARM, "check", tiles_job("objects: [{match: annex, " FIRST_TILE ", lightmap: false}]")),
               "objects.0 fits nothing");
    struct command *whole = RUN(LIGHTFARM, "check", tiles_job("objects: [{material: wood, bake: false}]"));
    CHECK(whole->status != 0);
    CHECK_SAYS(whole, "are for whole nodes");
    CHECK_SAYS(RUN(LIGHTFARM, "check", tiles_job("objects: [{box: {min: [0, 2, 0], max: [1, 1, 1]}}]")),
               "on the y axis");
}

TEST(selection, objects_can_have_pages_of_their_own)
{
    const struct baked *baked =
        bake_job(tiles_job("objects: [{match: annex, page: east}, {material: stone, page: west}]"), "cpu");
    const struct exported *exported = EXPORT(baked, "out", NULL);
    REQUIRE(baked->bake.lightmaps.page_count == 3 && json_array_size(json_at(exported->manifest, "instances")) == 3);
    unsigned pages = 0;
    for (int i = 0; i < 3; i++)
        pages |= 1u << (unsigned)NUMBER_AT(exported->manifest, "instances/%d/lightmap", i);
    CHECK(pages == 7);
    CHECK_NEAR(baked_grey(baked, (vec3){1.5f, 0, 0}, UP), lux_from_point((vec3){1.5f, 0, 0}, (vec3){1, 2, 3}, 7), 0.01);
}

TEST(selection, an_export_has_no_unused_mesh_and_can_be_baked_without_the_rules)
{
    const struct baked *baked = bake_job(tiles_job("objects: [{material: stone, lightmap: false}]\n"
                                                   "materials: [{match: wood, node: annex, emission: 5}]"),
                                         "cpu");
    const struct exported *exported = EXPORT(baked, "out", NULL);
    CHECK(json_array_size(json_at(exported->scene.root, "meshes")) == 2);
    const struct baked *again = bake_job(
        test_job(test_text("%s/scene.glb", exported->folder), "objects: [{match: none, lightmap: false}]"), "cpu");
    CHECK(baked_grey(again, (vec3){0.5f, 0, 0}, UP) > 0);
}

TEST(selection, a_part_of_a_mesh_with_no_material_is_no_metal)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(1, 0), NO_MATERIAL);
    const struct baked *baked =
        bake_sketch(&sketch, "cpu", "samples: 1\nmaterials: [{match: '*', node: floor, emission: 1}]");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three");
    const json_t *metallic = json_at(exported->scene.root, "materials/%d/pbrMetallicRoughness/metallicFactor",
                                     (int)NUMBER_AT(exported_primitive(exported, 0), "material"));
    CHECK(metallic && json_number_value(metallic) == 0);
}
