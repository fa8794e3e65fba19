/* Tests the sky and the reflection probes of an export. */
#include "tests/export/exported.h"
#include "tests/transport/known.h"

static vec3 point_at(const json_t *entry, const char *key)
{
    return (vec3){NUMBER_AT(entry, "%s/0", key), NUMBER_AT(entry, "%s/1", key), NUMBER_AT(entry, "%s/2", key)};
}

static vec3 radiance_towards(const struct exported *exported, const json_t *entry, vec3 direction)
{
    struct exr_image image =
        read_image(test_text("%s/%s", exported->folder, json_string_value(json_at(entry, "file"))));
    direction = normalised(direction);
    return image_pixel(image, image.width * (0.5f + atan2f(direction.x, -direction.z) / (2 * PI)),
                       image.height * acosf(direction.y) / PI);
}

static const json_t *reflection_holding(const struct exported *exported, vec3 point)
{
    const json_t *found = NULL, *entry;
    size_t i;
    json_array_foreach (json_at(exported->manifest, "reflections"), i, entry)
        if (box_contains((struct box){point_at(entry, "low"), point_at(entry, "high")}, point))
            found = entry;
    REQUIRE(found);
    return found;
}

/* The rooms share a wall of no thickness. One glows red and has a wardrobe, and the other is black but for a panel. */
static const struct baked *bake_rooms(const char *keys)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "Ground", shape_floor(20, -0.1f));
    add_made_of(&sketch, shape_room(4), (struct sketch_material){.emission = {2, 0, 0}});
    add_black(&sketch, "Wardrobe", shape_box((vec3){-2, 0, -2}, (vec3){-1.4f, 2, -0.5f}));
    add_black(&sketch, "Dark", shape_moved(shape_room(4), (vec3){4, 0, 0}));
    add_made_of(&sketch, shape_quad((vec3){5.9f, 1, -1}, (vec3){0, 0, 2}, scaled(UP, 2)),
                (struct sketch_material){.emission = {0, 3, 0}});
    return bake_sketch(&sketch, "cpu", "texels_per_unit: 2\nsamples: 1\n%s", keys);
}

TEST(surroundings, each_room_gets_a_probe_that_sees_it_alone)
{
    const struct exported *exported = EXPORT(bake_rooms(""), "out", "--target", "three", "--exposure", "0.5");
    CHECK(json_array_size(json_at(exported->manifest, "reflections")) == 2);
    CHECK(!json_at(exported->manifest, "sky"));
    const json_t *red = reflection_holding(exported, UP), *dark = reflection_holding(exported, (vec3){4, 1, 0});
    CHECK_COLOUR(point_at(red, "low"), ((vec3){-2, 0, -2}), 0, 0.01);
    CHECK_COLOUR(point_at(red, "high"), ((vec3){2, 4, 2}), 0, 0.01);
    CHECK_COLOUR(point_at(dark, "position"), ((vec3){4, 1.6f, 0}), 0, 0.3);
    CHECK_COLOUR(radiance_towards(exported, dark, (vec3){1, 0, 0}), ((vec3){0, 1.5f, 0}), 0.01, 0);
    for (int i = -3; i <= 3; i++) {
        CHECK_COLOUR(radiance_towards(exported, red, (vec3){1, 0.1f * i, 0.2f * i}), ((vec3){1, 0, 0}), 0.01, 0);
        CHECK_COLOUR(radiance_towards(exported, dark, (vec3){-1, 0.1f * i, 0.2f * i}), splat(0), 0, 0);
    }
}

/* The wall at +X has a bay in its middle, and the room is open to the ground outside at +Z. */
TEST(surroundings, a_rooms_box_holds_its_bays_but_not_the_ground_outside)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "Ground", shape_floor(20, 0));
    const struct box solids[] = {{{-3, 3, -3}, {3, 3.2f, 2}}, {{-3, 0, -3}, {-2, 3, 2}}, {{-3, 0, -3}, {3, 3, -2}},
                                 {{2, 0, -3}, {3, 3, -0.3f}}, {{2, 0, 0.3f}, {3, 3, 2}}, {{2.5f, 0, -1}, {3, 3, 1}}};
    for (size_t i = 0; i < COUNT_OF(solids); i++)
        add_black(&sketch, "Wall", shape_box(solids[i].low, solids[i].high));
    const struct baked *baked = bake_sketch(&sketch, "cpu", "texels_per_unit: 1\nsamples: 1");
    const json_t *room = reflection_holding(EXPORT(baked, "out", "--target", "godot"), (vec3){0, 1, 0});
    CHECK_COLOUR(point_at(room, "low"), ((vec3){-2, 0, -2}), 0, 0.01);
    CHECK_COLOUR(point_at(room, "high"), ((vec3){2.5f, 3, 2}), 0, 0.05);
}

TEST(surroundings, the_job_places_probes_or_has_none)
{
    const struct baked *baked = bake_rooms("reflections: [{box: {min: [3, 0, -1], max: [5, 3, 1]}}]");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--exposure", "1");
    CHECK(json_array_size(json_at(exported->manifest, "reflections")) == 1);
    const json_t *entry = json_at(exported->manifest, "reflections/0");
    CHECK_COLOUR(point_at(entry, "position"), ((vec3){4, 1.5f, 0}), 0, 1e-4);
    CHECK_COLOUR(radiance_towards(exported, entry, (vec3){1, 0, 0}), ((vec3){0, 3, 0}), 0.01, 0);
    exported = EXPORT(bake_rooms("reflections: []"), "none", "--target", "three");
    CHECK(json_array_size(json_at(exported->manifest, "reflections")) == 0);
}

TEST(surroundings, the_sky_is_the_one_that_render_shows_in_each_scenario)
{
    struct sketch sketch = sketch_create();
    add_black(&sketch, "Ground", shape_floor(4, 0));
    const struct baked *baked =
        bake_sketch(&sketch, "cpu",
                    "texels_per_unit: 2\nsamples: 1\nenvironment: {physical: {direction: [-2, -1, 1]}, group: sky}\n"
                    "scenarios: {day: {}, night: {sky: 0}}");
    const struct exported *exported = EXPORT(baked, "out", "--target", "three", "--exposure", "0.001", "--scenarios");
    CHECK(json_array_size(json_at(exported->manifest, "reflections")) == 0);
    for (int i = 0; i < 4; i++) {
        vec3 direction = {i & 1 ? 1 : -1, 1, i & 2 ? 1 : -1};
        const char *camera = test_text("0,1,0:%g,2,%g:1", direction.x, direction.z);
        CHECK_COLOUR(radiance_towards(exported, json_at(exported->manifest, "sky"), direction),
                     image_pixel(RENDER(baked, "--camera", camera, "--size", "1x1", "--exposure", "0.001"), 0, 0), 0.03,
                     0);
    }
    CHECK(!json_at(read_json(test_path("out/scenarios/night/lightmaps.json")), "sky"));
}
