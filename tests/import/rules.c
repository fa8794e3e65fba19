#include "tests/import/imported.h"

/* An instance of the floor's mesh. */
static int add(struct sketch *sketch, const char *name, double x)
{
    return sketch_node(sketch, 0, (struct sketch_node){name, .translation = {x, 1, 0}});
}

static void animate(struct sketch *sketch, int node, float rise)
{
    int times = sketch_floats(sketch, (float[]){0, 1}, 2, 1),
        places = sketch_floats(sketch, (float[]){0, 1, 0, 0, 1 + rise, 0}, 2, 3);
    sketch_push(sketch, "animations",
                json_of(test_text("{'samplers': [{'input': %d, 'output': %d}], 'channels': "
                                  "[{'sampler': 0, 'target': {'node': %d, 'path': 'translation'}}]}",
                                  times, places, node)));
}

TEST(import, colliders_are_left_out_and_still_counted)
{
    static const char *const colliders[] = {"UCX_Rock_00", "UBX_Crate", "Wall-colonly", "Wall-convcolonly.001"};
    struct sketch *sketch = floor_sketch();
    for (size_t i = 0; i < COUNT_OF(colliders); i++)
        add(sketch, colliders[i], 0);
    add(sketch, "Wall-col", 0);
    const struct imported *it = import_sketch(sketch, "");
    CHECK(it->model.instance_count == 2 && it->model.triangle_count == 12 && it->model.area == 96);
    for (size_t i = 0; i < COUNT_OF(colliders); i++)
        CHECK(warns_of(it, colliders[i]));
    it = import_sketch(sketch, "objects: [{match: UBX_Crate, bake: true}]");
    CHECK(instance_named(it, "UBX_Crate") && !warns_of(it, "UBX_Crate"));
}

TEST(import, what_moves_is_left_out_with_its_lamps)
{
    struct sketch *sketch = floor_sketch();
    int lift = add(sketch, "Lift", 0);
    sketch_adopt(sketch, lift, add(sketch, "Rail", 0));
    sketch_adopt(sketch, lift, sketch_light(sketch, (struct sketch_light){"point", 1, .name = "Bulb"}));
    animate(sketch, lift, 2);
    animate(sketch, add(sketch, "Keyed", 0), 0);
    const struct imported *it = import_sketch(sketch, "");
    CHECK(it->model.instance_count == 2 && instance_named(it, "Keyed"));
    CHECK(it->model.lamp_count == 0 && it->model.light_count == 1 && warns_of(it, "'Lift', 'Rail', 'Bulb'"));
}

TEST(import, what_moves_is_baked_if_nothing_else_is_left)
{
    struct sketch *sketch = floor_sketch();
    animate(sketch, 0, 2);
    add(sketch, "UCX_Floor", 0);
    int lines = sketch_push(sketch, "meshes", json_deep_copy(sketch_item(sketch, "meshes", 0)));
    amend_primitive(sketch, lines, "{'mode': 1}");
    sketch_node(sketch, lines, (struct sketch_node){.name = "Path"});
    const struct imported *it = import_sketch(sketch, "");
    CHECK(it->model.instance_count == 1 && instance_named(it, "Floor"));
    CHECK_REFUSED(try_sketch(sketch, "objects: [{match: '*', bake: false}]"), "leave no triangles");
}

TEST(import, the_job_wins_over_extras_and_later_over_earlier)
{
    struct sketch *sketch = floor_sketch();
    int house = add(sketch, "House", 0), door = add(sketch, "Door[1]", 0);
    sketch_adopt(sketch, house, door);
    amend(sketch, "nodes", house, "{'extras': {'lightfarm': {'cast': 0, 'uvs': 'keep', 'texel_scale': 3}}}");
    amend(sketch, "nodes", door, "{'extras': {'lightfarm': {'uvs': 'generate', 'texel_scale': 4, 'priority': 9}}}");
    const struct imported *it =
        import_sketch(sketch, "objects:\n- {match: 'Door[1]', priority: 1, lightmap: false}\n"
                              "- {match: 'H*', priority: 2, texel_scale: 0.5}\n- {match: Nobody}");
    const struct instance *instance = instance_named(it, "Door[1]");
    CHECK(instance->priority == 2 && instance->texel_scale == 0.5f && instance->uvs == UVS_GENERATE);
    CHECK(!instance->lightmapped && surface_named(it, "Door[1]")->flags == SURFACE_SHOWN);
    CHECK(instance_named(it, "House")->lightmapped && instance_named(it, "Floor")->priority == 0);
    CHECK(warns_of(it, "'Nobody'"));
    amend(sketch, "nodes", door, "{'extras': {'lightfarm': {'bak': false}}}");
    CHECK_REFUSED(try_sketch(sketch, ""), "node 'Door[1]': bak: unknown key; did you mean 'bake'?");
}

TEST(import, each_coarser_level_passes_through_its_own_finest)
{
    struct sketch *sketch = floor_sketch();
    int order[] = {add(sketch, "Tree_LOD0", 0), add(sketch, "Tree_LOD0", 50), add(sketch, "Tree_LOD1", 50),
                   add(sketch, "Tree_LOD2", 0)};
    sketch_adopt(sketch, order[1], add(sketch, "Leaves", 0));
    add(sketch, "Rock_LOD1", 0);
    add(sketch, "Proxy", 0);
    const struct imported *it = import_sketch(sketch, "objects: [{match: Proxy, lod_of: Floor}]");
    const struct surface *surfaces = it->scene.surfaces;
    CHECK(surfaces[1].group && surfaces[2].group && surfaces[1].group != surfaces[2].group);
    CHECK(surfaces[3].passed_group == surfaces[2].group && surfaces[4].passed_group == surfaces[1].group);
    CHECK(surfaces[3].flags == 0 && surfaces[2].flags == (SURFACE_CASTS | SURFACE_SHOWN));
    CHECK(surface_named(it, "Leaves")->group == surfaces[2].group
          && surface_named(it, "Rock_LOD1")->flags & SURFACE_CASTS);
    CHECK(surfaces[0].group && surface_named(it, "Proxy")->passed_group == surfaces[0].group);
    CHECK_REFUSED(try_sketch(sketch, "objects: [{match: Proxy, lod_of: Flor}]"), "'Flor'");
}

TEST(import, a_rule_that_fits_the_finest_level_too_spares_it_and_its_parts)
{
    struct sketch *sketch = floor_sketch();
    int grove = sketch_node(sketch, NO_MESH, (struct sketch_node){.name = "Trees"}), tree = add(sketch, "Tree", 0);
    sketch_adopt(sketch, grove, tree);
    sketch_adopt(sketch, tree, add(sketch, "Leaves", 0));
    sketch_adopt(sketch, tree, add(sketch, "Card", 0));
    sketch_adopt(sketch, grove, add(sketch, "Tree_far", 0));
    const struct imported *it =
        import_sketch(sketch, "objects: [{match: 'Tree*', lod_of: Tree}, {match: Card, lod_of: Tree}]");
    const struct surface *finest = surface_named(it, "Tree"), *leaves = surface_named(it, "Leaves");
    CHECK(finest->group && finest->flags == (SURFACE_CASTS | SURFACE_SHOWN) && !finest->passed_group);
    CHECK(leaves->group == finest->group && leaves->flags == finest->flags);
    CHECK(surface_named(it, "Tree_far")->passed_group == finest->group);
    CHECK(surface_named(it, "Card")->passed_group == finest->group);
}

TEST(import, among_many_copies_a_level_finds_its_sibling_or_else_the_nearest)
{
    enum { COPIES = 60 };
    struct sketch *sketch = floor_sketch();
    int grove = sketch_node(sketch, NO_MESH, (struct sketch_node){.name = "Grove"});
    sketch_adopt(sketch, grove, add(sketch, "Tree_LOD0", -500));
    sketch_adopt(sketch, grove, add(sketch, "Tree_LOD1", 0));
    int others = sketch_node(sketch, NO_MESH, (struct sketch_node){.name = "Others"});
    for (int i = 0; i < COPIES; i++) { /* Three stand in each place, so the order in the file decides among those. */
        add(sketch, "Tree_LOD0", i * 7 % 20);
        sketch_adopt(sketch, others, add(sketch, "Tree_LOD1", i * 7 % 20 + 0.25));
    }
    const struct imported *it = import_sketch(sketch, "");
    const struct instance *of_node[4 + 2 * COPIES + 1] = {0};
    for (size_t i = 0; i < it->model.instance_count; i++)
        of_node[it->model.instances[i].node] = &it->model.instances[i];
    CHECK(of_node[2]->group && of_node[3]->passed_group == of_node[2]->group);
    for (int finest = others + 1; finest < others + 2 * COPIES; finest += 2)
        CHECK(of_node[finest]->group && of_node[finest + 1]->passed_group == of_node[finest]->group);
}
