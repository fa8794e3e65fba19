/* Writes the scenes of the guides in docs/guides: a room with one window, and a cottage in a meadow. */
#include <stdio.h>

#include "jobs/loggia/parts.h"
#include "kernels/random.h"
#include "kernels/warps.h"

enum { TREES = 400, LEAVES = 1200, TUFTS = 6000, BLADES = 12 };

/* The walls and roof of a house whose inside is 5 x 4 m and 2.8 m high, with a window that looks along +X. */
static struct shape house(void)
{
    static const vec3 boxes[][2] = {
        {{-2.7f, 2.8f, -2.2f}, {2.7f, 3, 2.2f}},
        {{-2.7f, 0, -2.2f}, {2.7f, 2.8f, -2}},
        {{-2.7f, 0, 2}, {2.7f, 2.8f, 2.2f}},
        {{-2.7f, 0, -2}, {-2.5f, 2.8f, 2}},
        {{2.5f, 0, -2}, {2.7f, 2.8f, -1.2f}},
        {{2.5f, 0, 0.6f}, {2.7f, 2.8f, 2}},
        {{2.5f, 0, -1.2f}, {2.7f, 0.9f, 0.6f}},
        {{2.5f, 2.3f, -1.2f}, {2.7f, 2.8f, 0.6f}},
        {{2.55f, 0.9f, -0.33f}, {2.61f, 2.3f, -0.27f}},
        {{2.56f, 1.72f, -1.2f}, {2.6f, 1.78f, 0.6f}},
    };
    struct shape shape = {0};
    for (size_t i = 0; i < sizeof boxes / sizeof *boxes; i++)
        shape_add(&shape, shape_box(boxes[i][0], boxes[i][1]));
    return shape;
}

static struct shape table(void)
{
    struct shape shape = shape_box((vec3){-0.45f, 0.72f, -0.8f}, (vec3){0.45f, 0.77f, 0.8f});
    for (int leg = 0; leg < 4; leg++)
        shape_add(&shape, shape_moved(shape_box((vec3){-0.03f, 0, -0.03f}, (vec3){0.03f, 0.72f, 0.03f}),
                                      (vec3){leg & 1 ? 0.38f : -0.38f, 0, leg & 2 ? 0.72f : -0.72f}));
    return shape;
}

/* The pane and the bulb are opaque on purpose: the guides show how a job mends them. */
static void build_room(struct sketch *sketch)
{
    int wood = paint(sketch, "Wood", 0.35f, 0.18f, 0.08f), clay = paint(sketch, "Clay", 0.56f, 0.2f, 0.09f);
    sketch_add(sketch, "Walls", house(), paint(sketch, "Plaster", 0.8f, 0.78f, 0.72f));
    sketch_add(sketch, "Floor", shape_box((vec3){-2.7f, -0.2f, -2.2f}, (vec3){2.7f, 0, 2.2f}),
               paint(sketch, "Boards", 0.5f, 0.42f, 0.33f));
    sketch_add(sketch, "Ground", shape_floor(60, -0.2f), paint(sketch, "Gravel", 0.25f, 0.24f, 0.2f));
    sketch_add(sketch, "Pane", shape_quad((vec3){2.65f, 0.9f, -1.2f}, (vec3){0, 0, 1.8f}, (vec3){0, 1.4f, 0}),
               paint(sketch, "Glass", 0.95f, 0.95f, 0.95f));
    sketch_add(sketch, "Picture", shape_box((vec3){-0.3f, 1.3f, -2}, (vec3){1.1f, 2.1f, -1.96f}),
               paint(sketch, "Canvas", 0.05f, 0.25f, 0.35f));
    place(sketch, "Table", sketch_mesh(sketch, table(), wood), (vec3){-0.5f, 0, -1}, 90, 1);
    place(sketch, "Bench", sketch_mesh(sketch, bench(), wood), (vec3){-0.5f, 0, -1.72f}, 90, 1);
    int pot = sketch_mesh(sketch, jar(), clay);
    place(sketch, "Jar", pot, (vec3){1.9f, 0, -1.5f}, 0, 1);
    place(sketch, "Jar", pot, (vec3){-0.3f, 0.77f, -1}, 0, 0.35f);

    vec3 lamp = {-0.5f, 2, -1};
    struct shape bulb =
        shape_joined(shape_sphere(0.07f, 16), shape_box((vec3){-0.005f, 0.06f, -0.005f}, (vec3){0.005f, 0.8f, 0.005f}));
    sketch_add(sketch, "Bulb", shape_moved(bulb, lamp), paint(sketch, "Opal", 0.9f, 0.9f, 0.9f));
    sketch_light(sketch, (struct sketch_light){"point", 120, lamp, .name = "Lamp"});
}

static vec2 scatter(uint32_t seed, uint32_t number)
{
    return sobol_2d(sequence_at(seed, number), 0);
}

static struct shape canopy(void)
{
    struct shape shape = {0};
    for (uint32_t i = 0; i < LEAVES; i++) {
        vec3 out = sample_uniform_cone((vec3){0, 1, 0}, 2, scatter(1, i));
        vec3 at = plus_scaled((vec3){0, 4, 0}, out, 1 + scatter(2, hash(i)).x);
        struct frame leaf = frame_about(sample_uniform_cone(out, 0.6f, scatter(3, hash(i))));
        shape_add(&shape, shape_triangle(at, plus_scaled(at, leaf.x, 0.4f), plus_scaled(at, leaf.y, 0.3f)));
    }
    return shape;
}

static struct shape tuft(void)
{
    struct shape shape = {0};
    for (uint32_t i = 0; i < BLADES; i++) {
        vec2 random = scatter(4, i), way = on_circle(random.x);
        vec3 foot = {0.15f * way.x, 0, 0.15f * way.y}, across = {-0.025f * way.y, 0, 0.025f * way.x};
        vec3 tip = plus_scaled((vec3){0, 0.2f + 0.25f * random.y, 0}, foot, 2);
        shape_add(&shape, shape_triangle(plus(foot, across), minus(foot, across), tip));
    }
    return shape;
}

/* Scatters instances over a ring about the origin, most densely at its inner edge. */
static void plant(struct sketch *sketch, const char *name, int mesh, uint32_t count, float inner, float outer)
{
    for (uint32_t i = 0; i < count; i++) {
        vec2 random = scatter(count, i), way = on_circle(random.x), pose = scatter(5, hash(i));
        float distance = inner + (outer - inner) * random.y;
        place(sketch, name, mesh, (vec3){distance * way.x, 0, distance * way.y}, 360 * pose.x, 0.8f + 0.6f * pose.y);
    }
}

static void build_meadow(struct sketch *sketch)
{
    sketch_add(sketch, "Ground", shape_floor(200, 0), paint(sketch, "Earth", 0.25f, 0.23f, 0.11f));
    sketch_add(sketch, "Cottage", house(), paint(sketch, "Plaster", 0.8f, 0.78f, 0.72f));
    struct sketch_material leaves = {"Leaves", {0.13f, 0.26f, 0.05f}, .double_sided = true};
    struct sketch_material blades = {"Blades", {0.25f, 0.36f, 0.08f}, .double_sided = true};
    int tree = sketch_mesh(sketch, canopy(), sketch_material(sketch, leaves));
    sketch_primitive(sketch, tree, shape_lathe((vec2[]){{0.2f, 0}, {0.1f, 4}}, 2, 8),
                     paint(sketch, "Bark", 0.2f, 0.13f, 0.08f));
    plant(sketch, "Tree", tree, TREES, 12, 90);
    plant(sketch, "Grass", sketch_mesh(sketch, tuft(), sketch_material(sketch, blades)), TUFTS, 6, 60);
}

static bool write_scene(void (*build)(struct sketch *), const char *path, struct error *error)
{
    struct sketch sketch = sketch_create();
    build(&sketch);
    bool saved = sketch_save(&sketch, path, error);
    sketch_free(&sketch);
    return saved;
}

int main(int count, char **words)
{
    struct error error;
    bool saved = count == 3 ? write_scene(build_room, words[1], &error) && write_scene(build_meadow, words[2], &error)
                            : fail(&error, "usage: make-guide-scenes ROOM.glb MEADOW.glb");
    if (!saved)
        fprintf(stderr, "%s\n", error.message);
    return saved ? 0 : (int)error.fault;
}
