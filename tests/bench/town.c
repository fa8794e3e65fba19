/* The ground is one mesh, with a quarter of the triangles. Each lot on it has a house of many small faces, with
 * turned columns, a smooth tree and a flat-shaded boulder. */
#include "tests/bench/town.h"

#include "common/memory.h"
#include "tests/bench/shrubs.h"

enum { LOT_TRIANGLES = 4300 /* on average */, CELLS_ALONG_LOT = 24 };

static const float lot_side = 20, storey = 3, bay = 2.5f; /* metres */

struct town {
    struct sketch sketch;
    int grass, plaster, leaves, stone;
    uint32_t lot_count, lots_in_row;
    unsigned short seed[3];
    double area;
};

static float between(struct town *town, float low, float high)
{
    return low + (high - low) * (float)erand48(town->seed);
}

static void add(struct town *town, const char *name, struct shape shape, int material)
{
    for (const struct shape_corner *at = shape.corners; at < shape.corners + shape.corner_count; at += 3)
        town->area += length3(cross3(minus(at[1].position, at->position), minus(at[2].position, at->position))) / 2;
    sketch_add(&town->sketch, name, shape, material);
}

static vec3 on_ground(float x, float z)
{
    return (vec3){x, 9 * sinf(x / 70) * cosf(z / 90) + 0.3f * sinf(x / 4 + z / 7), z};
}

/* `column` and `row` count cells from the lot's corner. */
static vec3 in_lot(const struct town *town, uint32_t lot, uint32_t column, uint32_t row)
{
    column += lot % town->lots_in_row * CELLS_ALONG_LOT;
    row += lot / town->lots_in_row * CELLS_ALONG_LOT;
    return on_ground((float)column * lot_side / CELLS_ALONG_LOT, (float)row * lot_side / CELLS_ALONG_LOT);
}

static struct shape ground(const struct town *town)
{
    static const uint32_t steps[6][2] = {{0, 0}, {0, 1}, {1, 1}, {0, 0}, {1, 1}, {1, 0}};
    const size_t cells = (size_t)CELLS_ALONG_LOT * CELLS_ALONG_LOT, count = 6 * cells * town->lot_count;
    struct shape shape = {allocate(count, sizeof *shape.corners), count, SHAPE_NORMALS | SHAPE_UVS};
    for (size_t i = 0; i < count; i++) {
        uint32_t cell = i / 6 % cells;
        vec3 at = in_lot(town, i / 6 / cells, cell % CELLS_ALONG_LOT + steps[i % 6][0],
                         cell / CELLS_ALONG_LOT + steps[i % 6][1]);
        vec3 normal = cross3(minus(on_ground(at.x, at.z + 0.1f), at), minus(on_ground(at.x + 0.1f, at.z), at));
        shape.corners[i] = (struct shape_corner){at, normalised(normal), .uv = {at.x, at.z}};
    }
    return shape;
}

/* A pane and a sill, on a wall that faces along Z. */
static struct shape window(vec3 at)
{
    return shape_moved(shape_joined(shape_box((vec3){-0.5f, 0, -0.05f}, (vec3){0.5f, 1.5f, 0.05f}),
                                    shape_box((vec3){-0.7f, -0.1f, -0.2f}, (vec3){0.7f, 0, 0.2f})),
                       at);
}

static struct shape column(vec3 at)
{
    static const vec2 outline[] = {{0.3f, -2},    {0.3f, 0.2f},  {0.2f, 0.3f},  {0.21f, 1},
                                   {0.19f, 2.1f}, {0.16f, 2.8f}, {0.28f, 2.9f}, {0.28f, 3}};
    return shape_moved(shape_lathe(outline, COUNT_OF(outline), 12), at);
}

static struct shape roof(vec3 size)
{
    vec3 ridge = {0, size.y + 2.5f, size.z / 2}, along = {size.x, 0, 0};
    vec3 front = {0, size.y, size.z}, back = {0, size.y, 0};
    struct shape shape = shape_quad(front, along, minus(ridge, front));
    shape_add(&shape, shape_quad(back, minus(ridge, back), along));
    shape_add(&shape, shape_triangle(back, front, ridge));
    return shape_joined(shape, shape_moved(shape_triangle(front, back, ridge), along));
}

static struct shape house(struct town *town)
{
    int bays = (int)between(town, 3, 6), storeys = (int)between(town, 2, 6);
    vec3 size = {(float)bays * bay, (float)storeys * storey, between(town, 6, 10)};
    struct shape shape = shape_joined(shape_box((vec3){0, -3, 0}, size), roof(size));
    shape_add(&shape, shape_box((vec3){0, storey, size.z}, (vec3){size.x, storey + 0.2f, size.z + 2}));
    for (int i = 0; i < bays; i++) {
        float x = ((float)i + 0.5f) * bay;
        shape_add(&shape, column((vec3){x, 0, size.z + 1.6f}));
        for (int level = 0; level < storeys; level++) {
            shape_add(&shape, window((vec3){x, (float)level * storey + 1, 0}));
            shape_add(&shape, window((vec3){x, (float)level * storey + 1, size.z}));
        }
    }
    return shape;
}

static struct shape lump(struct town *town, float radius, uint32_t segments)
{
    struct shape shape = shape_sphere(radius, segments);
    float phase = between(town, 0, 2 * PI);
    for (struct shape_corner *corner = shape.corners; corner < shape.corners + shape.corner_count; corner++) {
        vec3 way = corner->normal;
        corner->position = scaled(corner->position, 1 + 0.12f * sinf(5 * way.x + phase) * cosf(4 * way.y + 3 * way.z));
    }
    return shape;
}

static struct shape tree(struct town *town)
{
    static const vec2 trunk[] = {{0.35f, -1}, {0.22f, 1}, {0.15f, 4}};
    return shape_joined(shape_lathe(trunk, COUNT_OF(trunk), 8),
                        shape_moved(lump(town, between(town, 1.5f, 2.5f), 32), (vec3){0, 5, 0}));
}

static void build_lot(struct town *town, uint32_t lot)
{
    add(town, "house", shape_moved(house(town), in_lot(town, lot, 2, 2)), town->plaster);
    add(town, "tree", shape_moved(tree(town), in_lot(town, lot, 21, 20)), town->leaves);
    struct shape boulder = shape_with(lump(town, between(town, 0.5f, 1.5f), 28), SHAPE_UVS);
    add(town, "boulder", shape_moved(boulder, in_lot(town, lot, 8, 21)), town->stone);
}

static void plant_shrubs(struct town *town, size_t count)
{
    vec3 *places = allocate(count, sizeof *places);
    for (size_t i = 0; i < count; i++) {
        vec3 corner = in_lot(town, (uint32_t)(i * town->lot_count / count), 0, 0);
        float x = between(town, 0, lot_side), z = between(town, 0, lot_side);
        places[i] = on_ground(corner.x + x, corner.z + z);
    }
    shrubs_add(&town->sketch, places, count, lot_side * sqrtf((float)town->lot_count / (3 * PI * (float)count)));
    free(places);
}

static int paint(struct town *town, float red, float green, float blue)
{
    return sketch_material(&town->sketch, (struct sketch_material){.albedo = {red, green, blue}});
}

bool town_save(const char *path, double triangles, double foliage, double *area, struct error *error)
{
    struct town town = {.sketch = sketch_create(), .lot_count = (uint32_t)ceil(triangles / LOT_TRIANGLES)};
    town.lots_in_row = (uint32_t)ceil(sqrt(town.lot_count));
    town.grass = paint(&town, 0.2f, 0.3f, 0.1f);
    town.plaster = paint(&town, 0.8f, 0.7f, 0.6f);
    town.leaves = paint(&town, 0.1f, 0.25f, 0.08f);
    town.stone = paint(&town, 0.4f, 0.4f, 0.4f);
    add(&town, "ground", ground(&town), town.grass);
    for (uint32_t lot = 0; lot < town.lot_count; lot++)
        build_lot(&town, lot);
    if (foliage > 0)
        plant_shrubs(&town, (size_t)ceil(foliage / SHRUB_TRIANGLES));
    *area = town.area;
    bool saved = sketch_save(&town.sketch, path, error);
    sketch_free(&town.sketch);
    return saved;
}
