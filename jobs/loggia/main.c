/* Writes the demo's scene: a loggia that runs along -Z, between a wall at x = -BAY and a garden beyond x = 0. */
#include <stdio.h>

#include "jobs/loggia/parts.h"
#include "jobs/loggia/patterns.h"

enum { BAYS = 4 };
#define NEAR_END BAY
#define FAR_END (NEAR_END - BAYS * BAY)
#define BACK_WALL (-BAY)
#define GARDEN_EDGE 9.0f

struct palette {
    int plaster, sand, red, blue, stone, wood, clay, glaze, iron, leaves, stripes;
};

static int paint_pattern(struct sketch *sketch, const char *name, pattern *colour_at)
{
    return patterned(sketch, (struct sketch_material){.name = name}, colour_at);
}

static void build_shell(struct sketch *sketch, const struct palette *palette)
{
    vec3 length = {0, 0, NEAR_END - FAR_END}, width = {0.3f - BACK_WALL, 0, 0}, corner = {BACK_WALL, 0, FAR_END};
    vec3 dado = {0, 0.75f, 0};
    sketch_add(sketch, "loggia floor", tiled(shape_quad(corner, length, width), 3),
               paint_pattern(sketch, "floor", floor_tiles));
    int wall =
        sketch_mesh(sketch, shape_quad(plus(corner, dado), (vec3){0, CEILING - dado.y, 0}, length), palette->sand);
    sketch_primitive(sketch, wall, tiled(shape_quad(corner, dado, length), 1.5f),
                     paint_pattern(sketch, "dado", wall_tiles));
    place(sketch, "loggia wall", wall, splat(0), 0, 1);
    sketch_add(sketch, "rail", shape_box(plus(corner, dado), (vec3){BACK_WALL + 0.04f, 0.81f, NEAR_END}),
               palette->stone);
    sketch_add(sketch, "ceiling", shape_quad((vec3){BACK_WALL, CEILING, FAR_END}, width, length), palette->plaster);
    struct shape outside =
        shape_box((vec3){-4, CEILING + 0.01f, FAR_END - 0.3f}, (vec3){0.5f, CEILING + 0.2f, NEAR_END + 0.3f});
    shape_add(&outside, shape_box((vec3){-4, -0.1f, NEAR_END}, (vec3){0.3f, CEILING + 0.1f, NEAR_END + 0.3f}));
    sketch_add(sketch, "unseen roof and end", outside, palette->plaster);
}

static void build_arcade(struct sketch *sketch, const struct palette *palette)
{
    int pillar = sketch_mesh(sketch, column(), palette->stone), bracket = sketch_mesh(sketch, corbel(), palette->stone);
    int arch = sketch_mesh(sketch, ring(1.22f, 1.49f, 0.46f, PI), palette->stripes);
    sketch_primitive(sketch, arch, spandrels(1.45f, CEILING - SPRING, 0.4f), palette->plaster);
    for (int bay = 0; bay < BAYS; bay++) {
        float z = NEAR_END - (bay + 1) * BAY;
        place(sketch, "arch", arch, (vec3){0, SPRING, z + BAY / 2}, 90, 1);
        place(sketch, "column", pillar, (vec3){0, 0, z}, 0, 1);
        place(sketch, "corbel", bracket, (vec3){-BAY, 0, z}, 0, 1);
        if (bay + 1 < BAYS)
            place(sketch, "cross arch", arch, (vec3){-BAY / 2, SPRING, z}, 0, 1);
    }
    int screen = sketch_mesh(sketch, lattice(1.36f, SPRING), palette->wood);
    place(sketch, "lattice", screen, (vec3){0, 0, -1.5f * BAY}, 90, 1);
}

static void build_windows(struct sketch *sketch, const struct palette *palette)
{
    const float radius = 0.95f, height = 2.45f;
    int wall = sketch_mesh(
        sketch, shape_joined(spandrels(radius + 0.05f, CEILING - height, 0.2f), apron(radius + 0.05f, height, 0.2f)),
        palette->blue);
    sketch_primitive(sketch, wall, ring(radius, radius + 0.16f, 0.26f, 2 * PI), palette->stone);
    vec3 centre = {-BAY / 2, height, FAR_END};
    place(sketch, "end wall", wall, centre, 0, 1);

    /* Real glass scatters some sunlight, and so glows. */
    struct sketch_material glass = {"stained glass", .emission = splat(4000), .transmission = 0.95f};
    int stained = patterned(sketch, glass, rose_window);
    json_t *material = sketch_item(sketch, "materials", stained);
    json_object_set(material, "emissiveTexture",
                    json_object_get(json_object_get(material, "pbrMetallicRoughness"), "baseColorTexture"));
    place(sketch, "rose window", sketch_mesh(sketch, pane(radius + 0.05f, 2 * PI), stained), centre, 0, 1);
    int fanlight = sketch_mesh(sketch, pane(1.25f, PI), stained);
    sketch_primitive(sketch, fanlight, shape_box((vec3){-1.25f, 0, -0.04f}, (vec3){1.25f, 0.07f, 0.04f}),
                     palette->wood);
    place(sketch, "fanlight", fanlight, (vec3){0, SPRING, -BAY / 2}, -90, 1);
}

static void furnish(struct sketch *sketch, const struct palette *palette)
{
    int clay_jar = sketch_mesh(sketch, jar(), palette->clay), glazed_jar = sketch_mesh(sketch, jar(), palette->glaze);
    place(sketch, "jar", clay_jar, (vec3){-2.35f, 0, -8.2f}, 0, 1.15f);
    place(sketch, "jar", glazed_jar, (vec3){-0.75f, 0, -8.3f}, 0, 0.8f);
    place(sketch, "jar", glazed_jar, (vec3){-0.15f, 0, -2.45f}, 0, 0.85f);
    place(sketch, "jar", clay_jar, (vec3){0.3f, 0, -2.2f}, 0, 0.55f);
    place(sketch, "bench", sketch_mesh(sketch, bench(), palette->wood), (vec3){-2.72f, 0, -3.6f}, 0, 1);

    struct sketch_material glow = {"lantern", {0.9f, 0.75f, 0.5f}, .emission = {9000, 4000, 900}, .transmission = 1};
    int lantern = sketch_mesh(sketch, lantern_frame(1.45f), palette->iron);
    sketch_primitive(sketch, lantern, lantern_glass(), sketch_material(sketch, glow));
    vec3 at = {-BAY / 2, CEILING - 1.45f, -1.3f * BAY};
    place(sketch, "lantern", lantern, at, 15, 1);
    sketch_light(sketch, (struct sketch_light){"point", 6000, at, .colour = {1, 0.62f, 0.3f}, .name = "flame"});
}

static void build_garden(struct sketch *sketch, const struct palette *palette)
{
    const float far = FAR_END - 3;
    struct shape ground = shape_quad((vec3){0.3f, 0, far}, (vec3){0, 0, NEAR_END - far}, (vec3){GARDEN_EDGE, 0, 0});
    sketch_add(sketch, "paving", tiled(ground, 3), paint_pattern(sketch, "paving", paving));
    struct shape walls = shape_box((vec3){GARDEN_EDGE, 0, far}, (vec3){GARDEN_EDGE + 0.3f, 2.2f, NEAR_END});
    shape_add(&walls, shape_box((vec3){0, 0, far - 0.3f}, (vec3){GARDEN_EDGE + 0.3f, 2.2f, far}));
    sketch_add(sketch, "garden walls", walls, palette->red);

    int basin = sketch_mesh(sketch, fountain(), palette->stone);
    sketch_primitive(sketch, basin, shape_lathe((vec2[]){{1.15f, 0.33f}, {0, 0.33f}}, 2, 8), palette->glaze);
    place(sketch, "fountain", basin, (vec3){3.3f, 0, -7.2f}, 0, 1);
    int tree = sketch_mesh(sketch, flowerpot(), palette->clay);
    sketch_primitive(sketch, tree, shape_moved(crown(0.55f, 1), (vec3){0, 1.6f, 0}), palette->leaves);
    int cypress = sketch_mesh(sketch, shape_moved(crown(0.7f, 4.5f), (vec3){0, 3, 0}), palette->leaves);
    for (int i = 0; i < 4; i++) {
        place(sketch, "tree", tree, (vec3){1.5f + 2.1f * i, 0, far + 1.2f}, 70 * i, 1);
        place(sketch, "garden cypress", cypress, (vec3){4.2f + 2.6f * i, 0, far - 1.5f}, 50 * i, 1 - 0.15f * (i % 2));
    }
}

int main(int count, char **words)
{
    struct sketch sketch = sketch_create();
    struct palette palette = {
        paint(&sketch, "plaster", 0.8f, 0.75f, 0.66f), paint(&sketch, "sand", 0.62f, 0.53f, 0.44f),
        paint(&sketch, "red", 0.62f, 0.2f, 0.1f),      paint(&sketch, "blue", 0.09f, 0.2f, 0.5f),
        paint(&sketch, "stone", 0.76f, 0.72f, 0.65f),  paint(&sketch, "wood", 0.2f, 0.09f, 0.04f),
        paint(&sketch, "clay", 0.56f, 0.2f, 0.09f),    paint(&sketch, "glaze", 0.03f, 0.33f, 0.38f),
        paint(&sketch, "iron", 0.04f, 0.035f, 0.03f),  paint_pattern(&sketch, "leaves", foliage),
        paint_pattern(&sketch, "stripes", voussoirs),
    };
    build_shell(&sketch, &palette);
    build_arcade(&sketch, &palette);
    build_windows(&sketch, &palette);
    furnish(&sketch, &palette);
    build_garden(&sketch, &palette);
    struct error error;
    bool saved = count == 2 ? sketch_save(&sketch, words[1], &error) : fail(&error, "usage: make-loggia SCENE.glb");
    sketch_free(&sketch);
    if (!saved)
        fprintf(stderr, "%s\n", error.message);
    return saved ? 0 : (int)error.fault;
}
