#include "coordinator/import/model/shadowmask.h"
#include "tests/import/imported.h"

TEST(import, punctual_lamps_come_with_their_place)
{
    struct sketch *sketch = floor_sketch();
    amend(sketch, "nodes", 0, "{'translation': [100, 0, 0]}");
    sketch_light(sketch,
                 (struct sketch_light){"spot", 10, {101, 2, 3}, {1, 0, 0}, {1, 0.5f, 0}, 7, 0.25f, 0.5f, "Spot"});
    sketch_light(sketch, (struct sketch_light){.type = "directional", .intensity = 3});
    const struct imported *it = import_sketch(sketch, "lights: [{type: sun, intensity: 1, direction: [0, -3, 4]}]");
    REQUIRE(it->scene.light_count == 3 && it->model.light_count == 2);
    const struct light *lights = it->scene.lights;
    CHECK_VECTOR(lights[0].position, 1, 2, 3);
    CHECK_VECTOR(lights[0].direction, 1, 0, 0);
    CHECK_VECTOR(lights[0].intensity, 10, 5, 0);
    CHECK(lights[0].range == 7 && lights[0].mask_channel == NONE && lights[1].radius == 0);
    CHECK_NEAR(lights[0].cos_outer, cos(0.5), 1e-6);
    CHECK_VECTOR(lights[2].direction, 0, -0.6f, 0.8f);
    CHECK_NEAR(lights[2].radius, 0.265 * M_PI / 180, 1e-7);
    CHECK(it->model.lamps[0].node == 1 && it->model.lamps[2].node == NONE && it->scene.sky.radiance.x == 0);
}

TEST(import, up_turns_a_light_about_its_direction)
{
    write_png("gobo.png", 2, 1, (uint32_t[]){0xff000000, 0xffffffff});
    const struct imported *it = import_sketch(
        floor_sketch(),
        "lights:\n"
        "- {type: rect, intensity: 1, position: [0, 1, 0], direction: [0, -1, 0], up: [1, 1, 0], size: [3, 2]}\n"
        "- &spot {type: spot, intensity: 1, position: [0, 1, 0], direction: [0, 0, -1], cookie: gobo.png}\n- *spot");
    CHECK_VECTOR(it->scene.lights[0].across, 0, 0, 1);
    CHECK_VECTOR(it->scene.lights[1].across, 1, 0, 0);
    CHECK(it->scene.lights[0].size.x == 3 && it->scene.lights[2].cookie.width == 2 && it->scene.pixel_count == 2);
}

TEST(import, a_light_by_node_changes_its_lamp_or_adds_one)
{
    struct sketch *sketch = floor_sketch();
    sketch_light(sketch, (struct sketch_light){"point", 10, {0, 2, 0}, .name = "Bulb"});
    for (int i = 0; i < 2; i++)
        sketch_node(
            sketch, NO_MESH,
            (struct sketch_node){test_text("Panel%d", i), {i, 3, 0}, .rotation = rotation_towards((vec3){1, 0, 0})});
    const struct imported *it = import_sketch(sketch, "lights:\n- {node: '*', radius: 0.5}\n"
                                                      "- {node: 'Panel*', type: rect, size: [1, 2], intensity: 4}");
    REQUIRE(it->scene.light_count == 3);
    CHECK(it->scene.lights[0].radius == 0.5f && it->scene.lights[0].intensity.y == 10);
    CHECK_VECTOR(it->scene.lights[2].position, 1, 3, 0);
    CHECK_VECTOR(it->scene.lights[2].direction, 1, 0, 0);
    CHECK_REFUSED(try_sketch(sketch, "lights: [{node: Blub, radius: 1}]"),
                  "lights.0: no node of the scene is named 'Blub'");
    CHECK_REFUSED(try_sketch(sketch, "lights: [{node: Panel0, intensity: 1}]"), "needs its 'type'");
    CHECK_REFUSED(try_sketch(sketch, "lights: [{node: Bulb, type: disc, radius: 1}]"), "needs its 'intensity'");
    CHECK_REFUSED(try_sketch(sketch, "lights: [{node: Bulb, angle: 1}]"), "a point light has no 'angle'");
}

TEST(import, a_node_and_the_child_that_turns_it_get_one_light)
{
    struct sketch *sketch = floor_sketch();
    int area = sketch_node(sketch, NO_MESH, (struct sketch_node){"Area", .translation = {0, 3, 0}});
    struct sketch_node holder = {"Area_Orientation", .rotation = rotation_towards((vec3){0, -1, 0})};
    sketch_adopt(sketch, area, sketch_node(sketch, NO_MESH, holder));
    static const char *const patterns[] = {"Area", "Area*", "*_Orientation"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        const struct imported *it = import_sketch(
            sketch, test_text("lights: [{node: '%s', type: disc, radius: 1, intensity: 4}]", patterns[i]));
        REQUIRE(it->scene.light_count == 1);
        CHECK_VECTOR(it->scene.lights[0].direction, 0, -1, 0);
    }
}

TEST(import, mixed_lights_that_overlap_never_share_a_channel)
{
    struct sketch *sketch = floor_sketch();
    for (int i = 0; i < 6; i++)
        sketch_light(sketch,
                     (struct sketch_light){
                         "point", 1.0f + i, {i < 4 ? i : 100 * i, 1, 0}, .range = 3, .name = test_text("L%d", i)});
    const char *lights =
        "lights: [{node: 'L*', mixed: true}, {type: sun, intensity: 0.1, direction: [0, -1, 0], mixed: true}]";
    const struct imported *it = import_sketch(sketch, test_text("layers: [shadowmask]\n%s", lights));
    static const uint32_t channels[] = {NONE, 3, 2, 1, 1, 1, 0};
    for (size_t i = 0; i < COUNT_OF(channels); i++)
        CHECK(it->scene.lights[i].mask_channel == channels[i] && it->model.lamps[i].light.mask_channel == channels[i]);
    CHECK(warns_of(it, "baked fully: 'L0';"));
    it = import_sketch(sketch, lights);
    CHECK(it->scene.lights[6].mask_channel == NONE && warns_of(it, "add shadowmask to `layers`"));
}

/* The lamps come strongest first, so each should get the first channel that no earlier one within range has. */
TEST(import, each_of_many_mixed_lights_gets_the_first_free_channel)
{
    enum { COUNT = 1000 };
    static struct lamp lamps[COUNT];
    unsigned short state[3] = {1};
    for (int i = 0; i < COUNT; i++) {
        struct light light = {.type = LIGHT_POINT, .intensity = splat(COUNT - i)};
        light.position.x = nrand48(state) % 100;
        light.position.z = nrand48(state) % 100;
        light.range = i % 300 == 5 ? 0 : 1 + nrand48(state) % 5;
        lamps[i] = (struct lamp){.name = "lamp", .light = light};
    }
    struct warnings warnings = {.quiet = true};
    struct job job = {.settings.layers = LAYER_SHADOWMASK};
    REQUIRE(shadowmask_assign(lamps, COUNT, &job, &warnings, &(struct error){0}));
    warnings_free(&warnings);

    size_t wrong = 0, baked = 0;
    for (const struct lamp *a = lamps; a < lamps + COUNT; a++) {
        uint32_t vacant = 15;
        for (const struct lamp *b = lamps; b < a; b++) {
            float distance = length3(minus(a->light.position, b->light.position));
            if (b->light.mask_channel != NONE
                && (!a->light.range || !b->light.range || distance < a->light.range + b->light.range))
                vacant &= ~(1u << b->light.mask_channel);
        }
        wrong += a->light.mask_channel != (vacant ? (uint32_t)__builtin_ctz(vacant) : NONE);
        baked += !vacant;
    }
    CHECK(wrong == 0 && baked > 0 && baked < COUNT - 100);
}

TEST(import, probes_at_positions_and_on_a_grid)
{
    struct sketch *sketch = floor_sketch();
    const struct imported *it = import_sketch(sketch, "probes: {spacing: 2}");
    REQUIRE(it->scene.probe_count == 4);
    CHECK_VECTOR(it->scene.probes[1], 1, 1, -1);
    sketch_add(sketch, "Room", shape_room(4), 0);
    it = import_sketch(sketch, "probes: {spacing: 1}");
    REQUIRE(it->scene.probe_count == 64);
    CHECK_VECTOR(it->scene.probes[4], -1.5f, -0.5f, -1.5f);
    CHECK_VECTOR(import_sketch(sketch, "probes: {positions: [[1, 2, 3]]}")->scene.probes[0], 1, 0, 3);
    CHECK_REFUSED(try_sketch(sketch, "probes: {spacing: 0.001}"), "probes.spacing");
}

TEST(import, a_light_may_merge_several_others)
{
    const struct imported *it =
        import_sketch(floor_sketch(), "lights:\n- &a {type: point, intensity: 2, position: [0, 1, 0]}\n"
                                      "- &b {<<: *a, intensity: 3, radius: 0.5}\n- {<<: [*a, *b], range: 9}");
    const struct light *last = &it->scene.lights[2];
    CHECK(last->intensity.x == 2 && last->radius == 0.5f && last->range == 9);
}
