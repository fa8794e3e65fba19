/* `shadow`, `receivers` and `blockers`. */
#include "tests/import/imported.h"

#define LAMP(keys) "{type: point, position: [0, 1, 0], intensity: 1, " keys "}"

/* The surfaces are the floor, a house, its door and the door's handle. */
static struct sketch *house_sketch(void)
{
    struct sketch *sketch = floor_sketch();
    int house = sketch_node(sketch, 0, (struct sketch_node){.name = "House"});
    int door = sketch_node(sketch, 0, (struct sketch_node){.name = "Door"});
    sketch_adopt(sketch, house, door);
    sketch_adopt(sketch, door, sketch_node(sketch, 0, (struct sketch_node){.name = "Handle"}));
    return sketch;
}

/* Returns a bit for each surface, and then one for the probes. */
static uint32_t receivers_of(const char *selection)
{
    const struct scene *scene =
        &import_sketch(house_sketch(), test_text("lights: [" LAMP("receivers: %s") "]", selection))->scene;
    uint32_t set = links_of_light(scene, 0).receivers;
    return set == ALL_SURFACES ? 31 : scene->link_sets[set];
}

TEST(import_links, the_nearest_named_node_decides)
{
    CHECK(receivers_of("{only: House}") == (2 | 4 | 8));
    CHECK(receivers_of("{except: [Door]}") == (1 | 2 | 16));
    CHECK(receivers_of("{only: [House, Handle], except: Door}") == (2 | 8));
    CHECK(receivers_of("{only: '*', except: Door}") == (1 | 2 | 8 | 16));
    CHECK(receivers_of("{only: []}") == 0);
}

TEST(import_links, keys_that_change_nothing_leave_the_scene_as_it_is)
{
    const struct imported *plain = import_sketch(house_sketch(), "lights: [" LAMP("") "]");
    CHECK(!plain->scene.link_word_count);
    CHECK(same_scene(plain, import_sketch(house_sketch(),
                                          "objects: [{match: Door, shadow: true, receivers: {only: Floor}}]\n"
                                          "lights: [" LAMP("receivers: {only: '*'}, blockers: {except: []}") "]")));
}

TEST(import_links, a_node_s_extras_link_its_emission)
{
    struct sketch *sketch = house_sketch();
    amend(sketch, "nodes", 2, "{'extras': {'lightfarm': {'shadow': false, 'blockers': {'only': []}}}}");
    const struct imported *it = import_sketch(sketch, "materials: [{match: '*', emission: 1}]");
    CHECK(surface_named(it, "Handle")->flags & SURFACE_SHADOWLESS);
    CHECK(links_of_emitter(&it->scene, 2).blockers == NO_SURFACES && !is_linked(links_of_emitter(&it->scene, 1)));
}

TEST(import_links, mistakes_are_named)
{
    CHECK(warns_of(import_sketch(house_sketch(), "lights: [" LAMP("blockers: {only: [Door, Roof]}") "]"),
                   "'Roof' in `blockers` fits no node"));
    CHECK_REFUSED(try_sketch(house_sketch(), "lights: [" LAMP("receivers: [Door]") "]"), "each as `only: ...`");
    CHECK_REFUSED(try_sketch(house_sketch(), "lights: [" LAMP("receivers: {only: [[Door]]}") "]"),
                  "lights.0.receivers.only.0: must be a name");
}
