#include "tests/engines/landmarks.h"

#include <stdio.h>

#include "common/file.h"
#include "coordinator/export/probe_light.h"

static const vec3 eye = {2.5f, 3.5f, 5}, target = {0, 0.3f, 0};
static const float half_fov = 20 * PI / 180, ball_radius = 0.25f;

struct exr_image read_floats(const char *path, uint32_t fineness, bool bottom_first)
{
    struct bytes file = test_read(path);
    const size_t width = (size_t)WIDTH * fineness, height = (size_t)HEIGHT * fineness;
    REQUIRE(file.size == width * height * sizeof(vec4));
    vec3 *pixels = test_keep(allocate(width * height, sizeof *pixels), free);
    for (size_t i = 0; i < width * height; i++)
        pixels[i] = xyz(((vec4 *)file.data)[bottom_first ? (height - 1 - i / width) * width + i % width : i]);
    return (struct exr_image){width, height, 3, &pixels->x};
}

vec3 colour_at(struct exr_image picture, vec3 point)
{
    vec3 forward = normalised(minus(target, eye)), right = normalised(cross3(forward, UP)), way = minus(point, eye);
    float scale = 0.5f * HEIGHT / (tanf(half_fov) * dot3(way, forward));
    float x = 0.5f * WIDTH + scale * dot3(way, right), y = 0.5f * HEIGHT - scale * dot3(way, cross3(right, forward));
    REQUIRE(x >= 1 && x < WIDTH - 1 && y >= 1 && y < HEIGHT - 1);
    x = x * picture.width / WIDTH - 0.5f, y = y * picture.height / HEIGHT - 0.5f;
    vec3 sum = {0};
    for (int i = 0; i < 4; i++) {
        float column = floorf(x) + (i & 1), row = floorf(y) + (i >> 1);
        sum = plus_scaled(sum, image_pixel(picture, column, row), (1 - fabsf(x - column)) * (1 - fabsf(y - row)));
    }
    return sum;
}

static vec3 sky_colour(vec3 direction)
{
    return plus_scaled(splat(0.5f), normalised(direction), 0.4f);
}

const char *sky_of_directions(float nits)
{
    enum { ROWS = 64, COLUMNS = 2 * ROWS };
    static vec3 pixels[ROWS][COLUMNS];
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++) {
            float around = 2 * PI * ((x + 0.5f) / COLUMNS - 0.5f), down = PI * (y + 0.5f) / ROWS;
            pixels[y][x] = sky_colour((vec3){sinf(down) * cosf(around), cosf(down), sinf(down) * sinf(around)});
        }
    struct bytes file = {0};
    struct error error;
    REQUIRE(exr_write(&(struct exr_image){COLUMNS, ROWS, 3, &pixels[0][0].x}, false, &file, &error));
    const char *path = test_path("directions.exr");
    REQUIRE(file_write(path, test_keep(file.data, free), file.size, &error));
    return test_text("environment: {image: '%s', intensity: %g}", path, nits);
}

static int add_glow(struct sketch *sketch, vec3 nits)
{
    return add_paint(sketch, (struct sketch_material){.emission = nits}, 0);
}

static int add_metal(struct sketch *sketch, float roughness)
{
    return sketch_push(
        sketch, "materials",
        json_pack("{s{si sf}}", "pbrMetallicRoughness", "metallicFactor", 1, "roughnessFactor", roughness));
}

static struct shape tile_at(vec3 middle, float side)
{
    return shape_moved(shape_floor(side, 0), middle);
}

const struct baked *bake_mirrors(void)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "Red", shape_moved(shape_room(2.4f), (vec3){1.25f, -1, 0}), add_glow(&sketch, (vec3){1, 0, 0}));
    sketch_add(&sketch, "Blue", shape_moved(shape_room(2.4f), (vec3){-1.25f, -1, 0}),
               add_glow(&sketch, (vec3){0, 0, 1}));
    sketch_add(&sketch, "Green", shape_quad((vec3){1.25f, -0.9f, -1.19f}, (vec3){1.1f, 0, 0}, (vec3){0, 2.2f, 0}),
               add_glow(&sketch, (vec3){0, 1, 0}));
    struct shape mirrors =
        shape_joined(tile_at((vec3){1.5f, -0.95f, 0}, 1), tile_at((vec3){-1.6f, -0.95f, 0.6f}, 0.6f));
    shape_add(&mirrors, tile_at((vec3){-1.25f, 1.6f, -0.5f}, 1));
    sketch_add(&sketch, "Mirrors", mirrors, add_metal(&sketch, 0));
    sketch_add(&sketch, "Brushed", tile_at((vec3){1.8f, -0.95f, -0.85f}, 0.5f), add_metal(&sketch, 0.5f));
    return bake_sketch(&sketch, "cpu", "texels_per_unit: 4\nsamples: 16\nprobes: auto\n%s", sky_of_directions(1));
}

void check_mirrors(struct exr_image picture, const struct exported *exported)
{
    const vec3 red = {1, 0, 0}, green = {0, 1, 0}, blue = {0, 0, 1}, outside = {-1.25f, 1.6f, -0.5f};
    REQUIRE(NUMBER_AT(exported->manifest, "exposure") == 1);
    CHECK_COLOUR(colour_at(picture, (vec3){-0.9f, 0.5f, 0}), blue, 0, 0.05);
    CHECK_COLOUR(colour_at(picture, (vec3){-1.6f, -0.95f, 0.6f}), blue, 0, 0.05);

    /* Both rays head for -X, so only box projection finds the green panel. */
    CHECK_COLOUR(colour_at(picture, (vec3){1.65f, -0.95f, 0}), green, 0, 0.05);
    CHECK_COLOUR(colour_at(picture, (vec3){1.35f, -0.95f, 0}), red, 0, 0.05);

    vec3 brushed = colour_at(picture, (vec3){1.8f, -0.95f, -0.85f});
    CHECK_THAT(brushed.x > 0.05f && brushed.y > 0.3f && brushed.x + brushed.y < 1.05f && brushed.z < 0.01f,
               "brushed metal by the green panel shows %g %g %g", brushed.x, brushed.y, brushed.z);

    vec3 reflected = product(minus(outside, eye), (vec3){1, -1, 1}), beside = {3, 0, -2};
    CHECK_COLOUR(colour_at(picture, outside), sky_colour(reflected), 0.05, 0);
    CHECK_COLOUR(colour_at(picture, beside), sky_colour(minus(beside, eye)), 0.03, 0);
}

const struct baked *bake_mixed_lamps(void)
{
    struct sketch sketch = sketch_create();
    int grey = add_paint(&sketch, (struct sketch_material){.albedo = splat(0.6f)}, 0);
    sketch_add(&sketch, "Floor", tile_at((vec3){1.9f, -1, -1}, 3), grey);
    sketch_add(&sketch, "Crate", shape_box((vec3){1.3f, -1, -0.9f}, (vec3){1.9f, -0.2f, -0.3f}), grey);
    sketch_add(&sketch, "Sealed", shape_moved(shape_room(2.4f), (vec3){-1.25f, -1, 0}), grey);
    sketch_add(&sketch, "Grass", tile_at((vec3){-1.5f, -0.8f, 0.5f}, 0.6f), grey);
    return bake_sketch(&sketch, "cpu",
                       "texels_per_unit: 24\nsamples: 16\nprobes: auto\nlayers: [shadowmask]\n"
                       "objects: [{match: Grass, lightmap: false}]\nlights:\n"
                       "- {type: sun, direction: [-1, -3, -1.5], intensity: 3, color: [1, 0.3, 0.1], mixed: true}\n"
                       "- {type: point, position: [5, 28, 12], intensity: 3000, color: [0.1, 1, 0.3], mixed: true}\n"
                       "- {type: spot, position: [1.5, 2, 1], direction: [0, -3, -1], intensity: 30, range: 30,\n"
                       "   inner_angle: 25, outer_angle: 50, color: [0.3, 0.1, 1], mixed: true}");
}

/* Left of column 78, the camera sees nothing but the sealed room. */
void check_sealed_room_is_black(struct exr_image picture)
{
    const uint32_t end = 78 * picture.width / WIDTH;
    float most = 0, lit = brightness(colour_at(picture, (vec3){1.25f, -1, 0}));
    for (uint32_t i = 0; i < end * picture.height; i++)
        most = greater(most, largest(image_pixel(picture, i % end, i / end)));
    CHECK_THAT(most < 1e-3f * lit, "a pixel of the sealed room has %g, and the lit floor %g", most, lit);
}

vec3 mixed_lamp_lux(vec3 point, vec3 normal)
{
    const vec3 way = minus((vec3){0.8f, 0.8f, 0.6f}, point), candela = {4, 2.4f, 1.2f};
    return scaled(candela, dot3(normal, normalised(way)) / dot3(way, way));
}

/* The point that faces the camera gets the probes' light, and the direct light of bake_two_rooms' mixed lamp. */
void check_ball(struct exr_image picture, const struct baked *baked, const struct exported *exported, vec3 centre,
                float tolerance)
{
    vec3 normal = normalised(minus(eye, centre)), point = plus_scaled(centre, normal, ball_radius);
    struct probe_light probes;
    struct error error;
    const struct baked_scene scene = saved_bake_view(&baked->bake);
    REQUIRE(probe_light_create(&scene, &probes, &error));
    vec3 lux = probe_light_irradiance(&probes, model_point(scene.model, (double[]){point.x, point.y, point.z}), normal);
    probe_light_free(&probes);
    if (json_at(exported->manifest, "lights/0/channel"))
        lux = plus(lux, mixed_lamp_lux(point, normal));
    vec3 got = colour_at(picture, point), wanted = scaled(lux, NUMBER_AT(exported->manifest, "exposure") / PI);
    printf("\n    the ball differs by %.2f%% ", 100 * (brightness(got) / brightness(wanted) - 1));
    CHECK_COLOUR(got, wanted, tolerance, 0);
}
