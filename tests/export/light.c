/* Tests the exported light: its units, encodings, layers and probes. */
#include <string.h>

#include "tests/export/exported.h"

#define SUN ((vec3){200000, 100000, 50000}) /* lux on the floor: beyond half floats */
#define TO_SUN ((vec3){0.36f, 0.8f, 0.48f})

static const struct baked *bake_sunny_floor(const char *keys)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(1, 0), sketch_material(&sketch, (struct sketch_material){0}));
    sketch_light(&sketch, (struct sketch_light){"directional", SUN.x / TO_SUN.y, .direction = scaled(TO_SUN, -1),
                                                .colour = {1, 0.5f, 0.25f}});
    return bake_sketch(&sketch, "cpu", "samples: 16\n%s", keys);
}

static const char *file_of(const struct exported *exported, const char *key)
{
    return test_text("%s/%s", exported->folder, json_string_value(json_at(exported->manifest, "lightmaps/0/%s", key)));
}

static vec4 middle_of(const struct exported *exported, const char *key)
{
    struct exr_image image = read_image(file_of(exported, key));
    const float *pixel = image.values + (image.height / 2 * image.width + image.width / 2) * image.channels;
    return (vec4){pixel[0], pixel[1], pixel[2], image.channels == 4 ? pixel[3] : 1};
}

static vec3 exposed(const struct exported *exported, vec3 light)
{
    return scaled(light, NUMBER_AT(exported->manifest, "exposure"));
}

TEST(export, every_encoding_holds_daylight)
{
    const struct baked *baked = bake_sunny_floor("");
    CHECK_COLOUR(xyz(middle_of(EXPORT(baked, "exr", NULL), "file")), SUN, 1e-5, 0);
    CHECK_COLOUR(xyz(middle_of(EXPORT(baked, "hdr", "--encoding", "hdr"), "file")), SUN, 0, 512);
    const struct exported *half = EXPORT(baked, "half", "--encoding", "half");
    CHECK_COLOUR(xyz(middle_of(half, "file")), exposed(half, SUN), 1e-3, 0);

    const struct exported *rgbm = EXPORT(baked, "rgbm", "--encoding", "rgbm");
    vec4 texel = middle_of(rgbm, "file");
    vec3 root = scaled(xyz(texel), texel.w * NUMBER_AT(rgbm->manifest, "rgbm/range"));
    float gamma = NUMBER_AT(rgbm->manifest, "rgbm/gamma");
    CHECK_COLOUR(((vec3){powf(root.x, gamma), powf(root.y, gamma), powf(root.z, gamma)}), exposed(rgbm, SUN), 0.01, 0);

    const struct exported *ktx2 = EXPORT(baked, "ktx2", "--encoding", "ktx2");
    struct bytes file = test_read(file_of(ktx2, "file"));
    const uint32_t *words = (uint32_t *)file.data, width = words[5], height = words[6];
    REQUIRE(words[3] == 123 && words[22] == 4 * width * height && words[20] + words[22] == file.size);
    uint32_t packed = words[words[20] / 4 + height / 2 * width + width / 2];
    vec3 mantissas = {packed & 511, packed >> 9 & 511, packed >> 18 & 511};
    CHECK_COLOUR(scaled(mantissas, exp2f((packed >> 27) - 24.0f)), exposed(ktx2, SUN), 0.008, 0);
}

/* All the light comes from one direction, so a normal that points at it gets 2 / (1 + its height) times the floor's. */
TEST(export, each_engines_formula_gives_the_baked_light_and_more_towards_the_sun)
{
    const struct baked *baked = bake_sunny_floor("layers: [directional, occlusion]");
    const struct exported *plain = EXPORT(baked, "plain", NULL);
    CHECK_COLOUR(xyz(middle_of(plain, "directional/2")), scaled(SUN, TO_SUN.z), 1e-3, 0);
    CHECK(middle_of(plain, "occlusion").x == 1);

    const struct exported *godot = EXPORT(baked, "godot", "--target", "godot"),
                          *unity = EXPORT(baked, "unity", "--target", "unity");
    vec3 slope = {2 * middle_of(godot, "directional/0").x - 1, 2 * middle_of(godot, "directional/1").x - 1,
                  2 * middle_of(godot, "directional/2").x - 1};
    vec4 direction = middle_of(unity, "directional/0");
    for (int towards = 0; towards < 2; towards++) {
        vec3 normal = towards ? TO_SUN : UP, mirrored = {-normal.x, normal.y, normal.z};
        vec3 wanted = exposed(godot, scaled(SUN, (towards ? 2 / (1 + TO_SUN.y) : 1) / PI));
        CHECK_COLOUR(scaled(xyz(middle_of(godot, "file")), 1 + 4 * dot3(slope, normal)), wanted, 0.005, 0);
        float response = (dot3(mirrored, minus(xyz(direction), splat(0.5f))) + 0.5f) / direction.w;
        CHECK_COLOUR(scaled(xyz(middle_of(unity, "file")), response), wanted, 0.01, 0);
    }
}

TEST(export, probes_are_exposed_and_unitys_polynomial_gives_their_irradiance)
{
    const struct baked *baked = bake_sunny_floor("probes: {positions: [[3, 1, 2]]}");
    EXPORT(baked, "plain", "--exposure", "0.5");
    const json_t *plain = read_json(test_path("plain/probes.json"));
    const double window = 120.0 / 139; /* that derings a lone sun */
    CHECK_NEAR(NUMBER_AT(plain, "sh/0"), baked_harmonic(baked, 0, 0).x / 2, 0.1);
    CHECK_NEAR(NUMBER_AT(plain, "sh/9") / baked_harmonic(baked, 0, 3).x, window / 2, 2e-4);
    CHECK(NUMBER_AT(plain, "positions/0") == 3 && json_is_true(json_at(plain, "valid/0"))
          && NUMBER_AT(plain, "sh/9") > 0);

    EXPORT(baked, "unity", "--target", "unity", "--exposure", "1");
    const json_t *unity = read_json(test_path("unity/probes.json"));
    float x = -TO_SUN.x, y = TO_SUN.y, z = TO_SUN.z, sum = 0;
    const float terms[] = {1, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y};
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        sum += terms[i] * NUMBER_AT(unity, "sh/%zu", 3 * i);
    float mean = SUN.x / TO_SUN.y / 4;
    CHECK_NEAR((PI * sum - mean) / (baked_probe_irradiance(baked, 0, TO_SUN).x - mean), window, 4e-4);
    CHECK(NUMBER_AT(unity, "positions/0") == -3);
}

/* Every other tile faces down. */
static struct sketch sketch_tiles(void)
{
    struct sketch sketch = sketch_create();
    int white = sketch_material(&sketch, (struct sketch_material){.albedo = splat(1)});
    for (int i = 0; i < 40; i++) {
        vec3 across = {0.5f + 0.03f * i, 0, 0}, along = {0.1f * (i % 5), 0, 0.9f},
             corner = {2 * (i % 5) - 5, 0, (i >> 3) - 3};
        sketch_add(&sketch, "Tile", shape_quad(corner, i & 1 ? across : along, i & 1 ? along : across), white);
    }
    return sketch;
}

/* Black and sunlit charts are neighbours on the page. From below, the camera sees only the black ones. */
TEST(export, neither_filter_reads_a_neighbouring_chart)
{
    for (int padding = 2; padding <= 4; padding += 2) {
        struct sketch sketch = sketch_tiles();
        const struct baked *baked = bake_sketch(&sketch, "cpu",
                                                "padding: %d\ntexels_per_unit: 5\nsamples: 4\nbounces: 0\n"
                                                "lights: [{type: sun, intensity: 1000, direction: [0, -1, 0]}]",
                                                padding);
        const json_t *filter = json_at(EXPORT(baked, test_text("out%d", padding), NULL)->manifest, "filter");
        CHECK(strcmp(json_string_value(filter), padding == 4 ? "bicubic" : "bilinear") == 0);
        for (int height = -12; height <= 12; height += 24) {
            struct exr_image image =
                RENDER(baked, "--camera", test_text("0,%d,1:0,0,0:60", height), "--size", "400x300");
            float brightest = 0;
            for (size_t i = 0; i < 3 * (size_t)image.width * image.height; i++)
                brightest = greater(brightest, image.values[i]);
            CHECK_NEAR(brightest, height > 0 ? 1000 / PI : 0, 0.1);
        }
    }
}
