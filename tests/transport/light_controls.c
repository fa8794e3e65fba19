/* `bounce_scale`, `direct`, `decay` and `temperature`. */
#include "coordinator/import/model/black_body.h"
#include "tests/transport/known.h"

/* All of a closed room's surfaces together get its lamp's flux, and then the albedo's share of that for each bounce. */
static double flux_factor(const char *device, const char *light_keys, const char *keys)
{
    struct sketch sketch = sketch_create();
    add_made_of(&sketch, shape_room(1), (struct sketch_material){.name = "paint", .albedo = splat(0.4f)});
    const struct baked *baked = bake_sketch(
        &sketch, device, "samples: 128\nlights: [{type: point, position: [0, 0.5, 0], intensity: 1, %s}]\n%s",
        light_keys, keys);
    return brightness(baked_everywhere(baked).mean) * 6 / (4 * PI);
}

TEST_ON_DEVICES(light_controls, a_lamp_s_bounce_scale_leaves_its_direct_light_alone)
{
    CHECK_NEAR(flux_factor(device, "bounce_scale: 0", ""), 1, 0.02);
    CHECK_NEAR(flux_factor(device, "bounce_scale: 3", ""), 1 + 3 * 0.4 / 0.6, 0.05);
    CHECK_NEAR(flux_factor(device, "bounce_scale: 3", "bounced: cached"), 1 + 3 * 0.4 / 0.6, 0.05);
}

TEST(light_controls, a_lamp_with_no_direct_light_still_bounces)
{
    CHECK_NEAR(flux_factor("cpu", "direct: none", ""), 0.4 / 0.6, 0.03);
    CHECK_NEAR(flux_factor("cpu", "direct: none", "bounced: cached"), 0.4 / 0.6, 0.03);
}

/* Only the red lamp is for the probe, only the green one has a decay, and the blue one is for neither. */
TEST_ON_DEVICES(light_controls, direct_and_decay_shape_a_lamp_s_direct_light)
{
    struct sketch sketch = open_floor(1);
    const struct baked *baked =
        bake_sketch(&sketch, device,
                    "bounces: 0\nprobes: {positions: [[0, 1, 0]]}\nlights:\n"
                    "- &lamp {type: point, position: [0, 3, 0], intensity: 9, color: [1, 0, 0]}\n"
                    "- {<<: *lamp, color: [0, 1, 0], direct: lightmaps, decay: 1, range: 4}\n"
                    "- {<<: *lamp, color: [0, 0, 1], direct: none}");
    CHECK_COLOUR(baked_rgb(baked, splat(0), UP), ((vec3){1, 3 * square(1 - 81 / 256.0f), 0}), 0.03, 1e-6);
    CHECK_COLOUR(baked_probe_irradiance(baked, 0, UP), ((vec3){9 / 4.0f, 0, 0}), 0.1, 1e-6);
}

TEST_ON_DEVICES(light_controls, a_material_s_bounce_scale_raises_its_albedo_up_to_one)
{
    CHECK_NEAR(flux_factor(device, "", "materials: [{match: paint, bounce_scale: 1.5}]"), 1 / (1 - 0.6), 0.05);
    CHECK_NEAR(flux_factor(device, "", "bounces: 2\nmaterials: [{match: paint, bounce_scale: 50}]"), 3, 0.05);
}

/* The chromaticities are the CIE's: illuminant A, and the Planckian locus at 6,500 K. */
TEST(light_controls, a_temperature_has_the_chromaticity_of_a_black_body)
{
    static const double known[][3] = {{2856, 0.4476, 0.4074}, {6500, 0.3135, 0.3237}};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        double rgb[3];
        black_body_colour(known[i][0], rgb);
        double x = 0.4124 * rgb[0] + 0.3576 * rgb[1] + 0.1805 * rgb[2];
        double y = 0.2126 * rgb[0] + 0.7152 * rgb[1] + 0.0722 * rgb[2];
        double z = 0.0193 * rgb[0] + 0.1192 * rgb[1] + 0.9505 * rgb[2];
        CHECK_NEAR(y, 1, 1e-3);
        CHECK_NEAR(x / (x + y + z), known[i][1], 2e-3);
        CHECK_NEAR(y / (x + y + z), known[i][2], 2e-3);
    }
}

TEST(light_controls, a_temperature_tints_a_scene_s_own_lamp_and_its_colour)
{
    struct sketch sketch = open_floor(1);
    sketch_light(&sketch, (struct sketch_light){"directional", 10, .colour = {1, 0.5f, 1}, .name = "Sun"});
    const struct baked *baked = bake_sketch(&sketch, "cpu", "samples: 16\nlights: [{node: Sun, temperature: 2856}]");
    CHECK_COLOUR(baked_rgb(baked, splat(0), UP), ((vec3){18.45f, 8.26f / 2, 2.33f}), 0.02, 0);
}
