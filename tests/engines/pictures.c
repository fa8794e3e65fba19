#include "tests/engines/pictures.h"

#include <stdio.h>

const char *shot(int fineness, const char *more)
{
    return test_text(
        "{\"position\": [2.5, 3.5, 5], \"target\": [0, 0.3, 0], \"fov\": 40, \"width\": %d, \"height\": %d%s}",
        WIDTH * fineness, HEIGHT * fineness, more);
}

int add_paint(struct sketch *sketch, struct sketch_material material, float gloss)
{
    int index = sketch_material(sketch, material);
    sketch_extend(sketch, sketch_item(sketch, "materials", index), "KHR_materials_specular",
                  json_pack("{sf}", "specularFactor", gloss));
    return index;
}

/* No mirror or turn maps it onto itself. It has several pages, none of them a power of two, and a mesh across them. */
const struct baked *bake_yard_with(float gloss, const char *keys)
{
    struct sketch sketch = sketch_create();
    const uint32_t checks[] = {0xffe0e0e0, 0xff80c0e0, 0xffe0a080, 0xffc0c0c0};
    int tiles =
        add_paint(&sketch, (struct sketch_material){.albedo = splat(0.9f), .texture = {2, 2, checks, false}}, gloss);
    int red = add_paint(&sketch, (struct sketch_material){.albedo = {0.7f, 0.2f, 0.15f}}, gloss);
    int glow = add_paint(
        &sketch, (struct sketch_material){"glow", .albedo = splat(0.3f), .emission = {1000, 4000, 1000}}, gloss);
    sketch_add(&sketch, "floor", shape_floor(7, 0), tiles);
    int crate = sketch_mesh(&sketch, shape_box((vec3){-0.4f, 0, -0.3f}, (vec3){0.4f, 0.7f, 0.3f}), red);
    sketch_primitive(&sketch, crate, shape_box((vec3){0, 0.7f, -0.2f}, (vec3){0.3f, 1, 0.1f}), glow);
    int first = sketch_node(&sketch, crate, (struct sketch_node){"crate", .translation = {-1.5, 0, 0.5}});
    sketch_adopt(&sketch, first,
                 sketch_node(&sketch, crate,
                             (struct sketch_node){"crate", {1.3, 0, -1.8}, rotation_about(UP, 0.6f), {-1, 1.5f, 1}}));
    sketch_node(&sketch, crate, (struct sketch_node){NULL, {1.6, 0, 0.4}, rotation_about(UP, 2), splat(1)});
    int cloth = add_paint(&sketch, (struct sketch_material){.albedo = {0.3f, 0.6f, 0.3f}, .double_sided = true}, gloss);
    struct shape screens = shape_joined(shape_quad((vec3){-0.6f, 0, -0.5f}, (vec3){0, 0, 1}, UP),
                                        shape_quad((vec3){0.5f, 0, -2}, UP, (vec3){0, 0, 1}));
    sketch_add(&sketch, "screens", screens, cloth); /* One shows its back to the camera, and one its front. */
    sketch_light(&sketch,
                 (struct sketch_light){"directional", 20000, .direction = {0.7f, -0.8f, -0.2f}, .name = "sun"});
    sketch_light(&sketch,
                 (struct sketch_light){"point", 9000, {1, 1.2f, 1.8f}, .colour = {0.3f, 0.5f, 1}, .name = "lamp"});
    const struct baked *baked = bake_sketch(
        &sketch, "cpu",
        "lightmap_size: 60\ntexels_per_unit: 10\nsamples: 64\nprobes: {positions: [[0, 1.2, 1.5], [-3, 0.4, -3]]}\n%s",
        keys);
    CHECK(baked->bake.lightmaps.page_count > 1);
    return baked;
}

const struct baked *bake_yard(float gloss)
{
    return bake_yard_with(gloss, "");
}

vec3 block_mean(struct exr_image image, uint32_t left, uint32_t top, uint32_t side)
{
    uint32_t fineness = image.width / WIDTH, count = side * fineness;
    vec3 sum = {0};
    for (uint32_t i = 0; i < count * count; i++)
        sum = plus(sum, image_pixel(image, left * fineness + i % count, top * fineness + i / count));
    return scaled(sum, 1.0f / (count * count));
}

/* Each channel of each block, as a share of its own value or, in the dark, of a tenth of the picture's mean. */
static void check_blocks(const char *what, struct exr_image got, struct exr_image wanted, float tolerance,
                         uint32_t side)
{
    float worst = 0, dark = brightness(block_mean(wanted, (WIDTH - HEIGHT) / 2, 0, HEIGHT)) / 10;
    for (uint32_t top = 0; top < HEIGHT; top += side)
        for (uint32_t left = 0; left < WIDTH; left += side) {
            vec3 a = block_mean(got, left, top, side), b = block_mean(wanted, left, top, side);
            for (uint32_t c = 0; c < 3; c++) {
                float miss = fabsf(component(a, c) - component(b, c)) / greater(component(b, c), dark);
                worst = isnan(miss) ? INFINITY : greater(miss, worst);
            }
        }
    printf("\n    %s: the worst block differs by %.2f%% ", what, 100 * worst);
    CHECK_THAT(worst < tolerance, "%s differs by %.1f%%", what, 100 * worst);
}

void check_alike(const char *what, struct exr_image got, struct exr_image wanted, float tolerance)
{
    check_blocks(what, got, wanted, tolerance, BLOCK);
}

const struct baked *bake_coarse_floor(int padding)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "Floor", shape_floor(60, 0),
               add_paint(&sketch, (struct sketch_material){.albedo = splat(1)}, 0));
    return bake_sketch(
        &sketch, "cpu",
        "padding: %d\ntexels_per_unit: 1\nsamples: 64\nenvironment: {color: [1, 1, 1]}\nlights: [{type: spot, "
        "position: [0.5, 2, 0.5], direction: [0, -1, 0], inner_angle: 15, outer_angle: 20, intensity: 40}]",
        padding);
}

void check_filter(struct exr_image got, const struct baked *baked, const struct exported *exported)
{
    check_blocks(json_string_value(json_at(exported->manifest, "filter")), got, our_picture(baked, exported), 0.03f, 4);
}

struct exr_image browser_shot(const char *engine, const struct exported *exported, const char *json)
{
    const char *path = test_path("browser.floats");
    REQUIRE(CHECK_STATUS(RUN("node", "tests/engines/draw.js", engine, exported->folder, json, path), 0));
    struct bytes file = test_read(path);
    size_t fineness = (size_t)lround(sqrt((double)file.size / (sizeof(vec4) * WIDTH * HEIGHT)));
    const size_t width = WIDTH * fineness, height = HEIGHT * fineness;
    REQUIRE(file.size == width * height * sizeof(vec4));
    vec3 *pixels = test_keep(allocate(width * height, sizeof *pixels), free);
    for (size_t i = 0; i < width * height; i++)
        pixels[i] = xyz(((vec4 *)file.data)[(height - 1 - i / width) * width + i % width]);
    return (struct exr_image){width, height, 3, &pixels->x};
}

struct exr_image browser_picture(const char *engine, const struct exported *exported, const char *more)
{
    return browser_shot(engine, exported, shot(FINE, more));
}

struct exr_image our_picture(const struct baked *baked, const struct exported *exported)
{
    return RENDER(baked, SHOT_FLAGS, "--exposure", test_text("%.9g", NUMBER_AT(exported->manifest, "exposure")));
}

void check_lit_once(const char *engine)
{
    const struct baked *baked = bake_yard(0);
    const struct exported *exported = EXPORT(baked, "kept", "--target", engine, "--keep-lights");
    CHECK(json_array_size(json_at(exported->manifest, "lights")) == 2);
    check_alike("with lamps and an environment", browser_picture(engine, exported, ", \"environment\": 1"),
                our_picture(baked, exported), 0.03f);

    /* A second diffuse light would add about half the environment's radiance. */
    exported = EXPORT(bake_yard(1), "glossy", "--target", engine);
    vec3 without = block_mean(browser_picture(engine, exported, ""), 64, 48, 64);
    vec3 with = block_mean(browser_picture(engine, exported, ", \"environment\": 1"), 64, 48, 64);
    CHECK_COLOUR(minus(with, without), splat(0.05f), 0, 0.04);
}

int add_ridged_paint(struct sketch *sketch)
{
    const uint32_t leaning[] = {0xffe680c0, 0xffe68040};
    int paint = add_paint(sketch, (struct sketch_material){"ridged", .albedo = splat(0.6f)}, 0);
    int texture = sketch_texture(sketch, (struct sketch_image){2, 1, leaning, false});
    json_object_set_new(sketch_item(sketch, "materials", paint), "normalTexture", json_pack("{si}", "index", texture));
    return paint;
}

const struct baked *bake_two_rooms(void)
{
    struct sketch sketch = sketch_create();
    int grey = add_paint(&sketch, (struct sketch_material){"grey", .albedo = splat(0.6f)}, 0);
    int green = add_paint(&sketch, (struct sketch_material){"green", .albedo = {0.2f, 0.6f, 0.1f}}, 0);
    sketch_add(&sketch, "Lit", shape_moved(shape_room(2.4f), (vec3){1.25f, -1, 0}), grey);
    sketch_add(&sketch, "Sealed", shape_moved(shape_room(2.4f), (vec3){-1.25f, -1, 0}), grey);
    sketch_add(&sketch, "Crate", shape_box((vec3){0.4f, -1, -0.9f}, (vec3){0.9f, -0.4f, -0.4f}), grey);
    sketch_add(&sketch, "Panel", shape_quad((vec3){1.3f, -0.3f, -1.15f}, (vec3){0.8f, 0, 0}, (vec3){0, 0.8f, 0}),
               add_ridged_paint(&sketch));
    for (int i = 0; i < 2; i++)
        sketch_add(&sketch, "Grass",
                   shape_quad((vec3){i ? 1.6f : -1.2f, -1, 0.4f}, (vec3){0.5f, 0, 0}, (vec3){0, 0.6f, 0}), green);
    return bake_sketch(&sketch, "cpu",
                       "texels_per_unit: 16\nsamples: 64\nprobes: auto\nlayers: [directional, shadowmask]\n"
                       "objects: [{match: Grass, lightmap: false}]\n"
                       "lights: [{type: point, position: [2, 0.9, -0.2], intensity: 6},\n"
                       "  {type: point, position: [0.8, 0.8, 0.6], intensity: 4, color: [1, 0.6, 0.3], mixed: true}]");
}

static vec3 measured(const struct baked *baked, vec3 point, vec3 normal)
{
    const char *line = test_text("%g %g %g %g %g %g", point.x, point.y, point.z, normal.x, normal.y, normal.z);
    char *text = RUN("sh", "-c", "echo $0 | \"$1\" measure \"$2\"", line, LIGHTFARM, baked->archive)->out;
    float red = strtof(text, &text), green = strtof(text, &text);
    return (vec3){red, green, strtof(text, NULL)};
}

vec3 lit_room_light(const struct baked *baked, vec3 point, vec3 normal)
{
    vec3 way = minus((vec3){0.8f, 0.8f, 0.6f}, point);
    float direct = 4 * greater(dot3(normalised(way), normal), 0) / dot3(way, way);
    return plus_scaled(measured(baked, point, normal), (vec3){1, 0.6f, 0.3f}, direct);
}
