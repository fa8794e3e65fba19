/* The page in a real browser: this makes the scene, and browser.mjs does the rest. `run` installs what that needs. */
#include "common/clock.h"
#include "tests/support/baked.h"

static void without_lightmap(struct sketch *sketch, int node)
{
    json_object_set_new(sketch_item(sketch, "nodes", node), "extras",
                        json_pack("{s{sb}}", "lightfarm", "lightmap", false));
}

/* Glowing strips with no lightmap, which are enough to share one mesh. They are mirrored, and two are in view. */
static void add_shared_strips(struct sketch *sketch, int material)
{
    enum { CELLS = 256, STRIPS = 520 };
    struct shape strip = {0};
    for (int i = 0; i < CELLS; i++)
        shape_add(&strip, shape_quad((vec3){(float)i / CELLS, 0, 0}, (vec3){1.0f / CELLS, 0, 0}, (vec3){0, 0.2f, 0}));
    int mesh = sketch_mesh(sketch, strip, material);
    for (int i = 0; i < STRIPS; i++) {
        struct sketch_node node = {
            "Strip", {3, i < 2 ? 1.3 + 0.7 * i : -2, i < 2 ? -1.9 : 41 + 0.01 * i}, .scale = {-3, 3, 1}};
        without_lightmap(sketch, sketch_node(sketch, mesh, node));
    }
}

/* A corner with a texture, instances, a cut-out, glass, a glowing panel, a prop that probes light and the back of a
 * banner that hides a leaf; and far behind the camera, a wall with an inside-out box behind it. */
static const char *save_scene(void)
{
    static const uint32_t tiles[] = {0xff4060e0, 0xffe0e0e0, 0xffe0a040, 0xff60c060}, holes[] = {~0u, 0, 0, ~0u};
    struct sketch sketch = sketch_create();
    int tiled =
        sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.9f), .texture = {2, 2, tiles, false}});
    int grey = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.6f)});
    int glow = sketch_material(&sketch, (struct sketch_material){.emission = {2, 1, 0.2f}});
    int lattice = sketch_material(
        &sketch, (struct sketch_material){
                     .albedo = {0.2f, 0.7f, 0.2f}, .alpha_mode = "MASK", .alpha = 1, .texture = {2, 2, holes, false}});
    int glass = sketch_material(&sketch, (struct sketch_material){.albedo = {0.3f, 0.6f, 0.9f}, .transmission = 0.7f});
    sketch_add(&sketch, "Glass", shape_quad((vec3){-0.5f, 0, 1.5f}, (vec3){1.2f, 0, 0}, (vec3){0, 0.6f, 0}), glass);
    sketch_add(&sketch, "Floor", shape_floor(4, 0), tiled);
    int crate = sketch_mesh(&sketch, shape_box((vec3){0, 0, 0}, splat(0.6f)), grey);
    sketch_node(&sketch, crate, (struct sketch_node){"Crate", .translation = {0.6, 0, 0}});
    sketch_node(&sketch, crate, (struct sketch_node){"Mirrored", {-0.7, 0, -0.8}, .scale = {-1, 2, 1}});
    sketch_add(&sketch, "Panel", shape_quad((vec3){0.5f, 0.2f, -2}, (vec3){1, 0, 0}, UP), glow);
    add_shared_strips(&sketch, glow);
    sketch_add(&sketch, "Lattice", shape_quad((vec3){-1.6f, 0, 0.8f}, (vec3){1, 0, 0}, UP), lattice);
    int cloth = sketch_material(&sketch, (struct sketch_material){.albedo = {0.8f, 0.1f, 0.1f}, .double_sided = true});
    sketch_add(&sketch, "Banner", shape_quad((vec3){0, 0.6f, -2}, (vec3){-3, 0, 0}, (vec3){0, 1.4f, 0}), cloth);
    without_lightmap(&sketch,
                     sketch_add(&sketch, "Leaf",
                                shape_quad((vec3){-1.6f, 1, -2.4f}, (vec3){0.3f, 0, 0}, (vec3){0, 0.3f, 0}), cloth));
    sketch_add(&sketch, "<img src=x>", shape_quad((vec3){5, -20, 40}, (vec3){-10, 0, 0}, (vec3){0, 22, 0}), grey);
    int prop = sketch_add(&sketch, "Prop", shape_box((vec3){1.6f, 0, -0.6f}, (vec3){2.6f, 1.1f, 0.4f}), grey);
    without_lightmap(&sketch, prop);
    sketch_add(&sketch, "Kids' <b>chest", shape_flipped(shape_box((vec3){0, 0, 40.5f}, (vec3){1, 1, 41.5f})), grey);
    sketch_light(&sketch, (struct sketch_light){"point", 6, .position = {0, 2, 1}});
    return test_scene(&sketch, "scene.glb");
}

TEST(slow_viewer, in_a_browser)
{
    struct command *browser = START("node", "tests/viewer/browser.mjs", LIGHTFARM, save_scene());
    browser->deadline = clock_seconds() + 600;
    CHECK_STATUS(command_wait(browser), 0);
}
