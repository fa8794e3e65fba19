#include "jobs/loggia/parts.h"

#include "common/memory.h"

enum { ARC_STEPS = 24 }; /* in half a turn */

#define LATHE(segments, ...) shape_lathe((vec2[]){__VA_ARGS__}, COUNT_OF(((vec2[]){__VA_ARGS__})), segments)

static vec3 on_arc(float radius, int step, float z)
{
    float angle = PI * (step % (2 * ARC_STEPS)) / ARC_STEPS;
    return (vec3){radius * cosf(angle), radius * sinf(angle), z};
}

struct shape ring(float inner, float outer, float depth, float sweep)
{
    const vec2 section[] = {{inner, depth / 2}, {outer, depth / 2}, {outer, -depth / 2}, {inner, -depth / 2}};
    int steps = (int)roundf(sweep / PI * ARC_STEPS);
    struct shape ring = {0};
    for (int i = 0; i < 4 * steps; i++) {
        int side = i / steps, step = i % steps;
        vec2 a = section[side], b = section[(side + 1) % 4];
        struct shape patch = shape_patch(on_arc(a.x, step, a.y), on_arc(b.x, step, b.y), on_arc(b.x, step + 1, b.y),
                                         on_arc(a.x, step + 1, a.y));
        for (struct shape_corner *corner = patch.corners; corner < patch.corners + patch.corner_count; corner++) {
            int at = step + (int)corner->uv.y;
            corner->uv = (vec2){(float)at / steps, 0.5f};
            if (side % 2)
                corner->normal = on_arc(side == 1 ? 1 : -1, at, 0);
        }
        shape_add(&ring, patch);
    }
    return ring;
}

/* The opening's edge from right to left, with a level run to the end of the bay on each side. */
static vec3 soffit(float radius, int step, float z)
{
    return step < 0 ? (vec3){BAY / 2, 0, z} : step > ARC_STEPS ? (vec3){-BAY / 2, 0, z} : on_arc(radius, step, z);
}

/* Turns a shape half round about the Y axis, or about the Z axis. */
static struct shape turned(struct shape shape, vec3 signs)
{
    for (size_t i = 0; i < shape.corner_count; i++) {
        shape.corners[i].position = product(shape.corners[i].position, signs);
        shape.corners[i].normal = product(shape.corners[i].normal, signs);
    }
    return shape;
}

static struct shape spandrel_face(float radius, float height, float z)
{
    struct shape face = {0};
    for (int step = -1; step <= ARC_STEPS; step++) {
        vec3 right = soffit(radius, step, z), left = soffit(radius, step + 1, z);
        shape_add(&face, shape_patch(left, right, (vec3){right.x, height, z}, (vec3){left.x, height, z}));
    }
    return face;
}

struct shape spandrels(float radius, float height, float depth)
{
    return shape_joined(spandrel_face(radius, height, depth / 2),
                        turned(spandrel_face(radius, height, depth / 2), (vec3){-1, 1, -1}));
}

struct shape apron(float radius, float height, float depth)
{
    return turned(spandrels(radius, height, depth), (vec3){-1, -1, 1});
}

struct shape pane(float radius, float sweep)
{
    struct shape pane = {0};
    for (int step = 0; step < (int)roundf(sweep / PI * ARC_STEPS); step++)
        shape_add(&pane, shape_triangle(splat(0), on_arc(radius, step, 0), on_arc(radius, step + 1, 0)));
    for (struct shape_corner *corner = pane.corners; corner < pane.corners + pane.corner_count; corner++)
        corner->uv = (vec2){0.5f + corner->position.x / (2 * radius), 0.5f + corner->position.y / (2 * radius)};
    return pane;
}

static bool under_arch(vec3 point, float radius, float height)
{
    return fabsf(point.x) < radius && point.y > 0 && hypotf(point.x, greater(point.y - height, 0)) < radius;
}

static struct shape slat(vec3 start, vec3 end, float width, float depth)
{
    vec3 along = minus(end, start), across = scaled(cross3((vec3){0, 0, 1}, normalised(along)), width);
    vec3 back = {0, 0, depth}, corner = plus_scaled(start, across, -0.5f);
    struct shape faces = shape_joined(shape_quad(corner, across, along), shape_quad(corner, along, back));
    shape_add(&faces, shape_quad(plus(corner, back), along, across));
    return shape_joined(faces, shape_quad(plus(corner, across), back, along));
}

struct shape lattice(float radius, float height)
{
    const float pitch = 0.36f, step = 0.01f;
    struct shape slats = {0};
    for (int lean = -1; lean <= 1; lean += 2)
        for (int row = -4; row * pitch < height + 2 * radius; row++) {
            vec3 first = {0}, last = {0};
            for (int i = 0; i * step < 2 * radius; i++) {
                float x = i * step - radius;
                vec3 point = {x, row * pitch + lean * x, lean < 0 ? -0.025f : 0};
                if (under_arch(point, radius, height)) {
                    first = first.y > 0 ? first : point;
                    last = point;
                }
            }
            if (last.x > first.x)
                shape_add(&slats, slat(first, last, 0.075f, 0.025f));
        }
    return slats;
}

static struct shape abacus(void)
{
    return shape_box((vec3){-0.31f, 2.16f, -0.31f}, (vec3){0.31f, SPRING, 0.31f});
}

struct shape column(void)
{
    struct shape shaft = LATHE(28, {0.24f, 0.14f}, {0.255f, 0.175f}, {0.24f, 0.21f}, {0.2f, 0.22f}, {0.205f, 0.26f},
                               {0.17f, 0.29f}, {0.168f, 0.9f}, {0.14f, 1.84f}, {0.17f, 1.86f}, {0.145f, 1.89f},
                               {0.16f, 1.98f}, {0.2f, 2.08f}, {0.27f, 2.16f});
    shape_add(&shaft, shape_box((vec3){-0.28f, 0, -0.28f}, (vec3){0.28f, 0.14f, 0.28f}));
    return shape_joined(shaft, abacus());
}

struct shape corbel(void)
{
    return shape_joined(abacus(),
                        LATHE(28, {0.06f, 1.85f}, {0.14f, 1.9f}, {0.16f, 1.98f}, {0.2f, 2.08f}, {0.27f, 2.16f}));
}

struct shape jar(void)
{
    return LATHE(28, {0.13f, 0}, {0.21f, 0.15f}, {0.28f, 0.34f}, {0.31f, 0.5f}, {0.3f, 0.61f}, {0.25f, 0.71f},
                 {0.17f, 0.78f}, {0.125f, 0.83f}, {0.115f, 0.89f}, {0.16f, 0.96f}, {0.12f, 0.96f}, {0, 0.8f});
}

struct shape flowerpot(void)
{
    return LATHE(24, {0.22f, 0}, {0.33f, 0.46f}, {0.37f, 0.47f}, {0.37f, 0.55f}, {0.31f, 0.55f}, {0.3f, 0.48f},
                 {0.04f, 0.49f}, {0.03f, 1.3f});
}

struct shape fountain(void)
{
    struct shape basin =
        LATHE(8, {1.3f, 0}, {1.3f, 0.34f}, {1.38f, 0.35f}, {1.38f, 0.44f}, {1.12f, 0.44f}, {1.12f, 0.2f});
    return shape_joined(basin,
                        LATHE(24, {0.25f, 0.2f}, {0.13f, 0.5f}, {0.1f, 0.8f}, {0.16f, 0.95f}, {0.42f, 1.05f},
                              {0.58f, 1.2f}, {0.52f, 1.2f}, {0.08f, 1.12f}, {0.06f, 1.4f}, {0.11f, 1.5f}, {0, 1.66f}));
}

struct shape crown(float radius, float stretch)
{
    struct shape crown = shape_sphere(1, 48);
    for (size_t i = 0; i < crown.corner_count; i++) {
        vec3 at = crown.corners[i].position;
        float lumps = sinf(11 * at.x + 3 * at.y) * sinf(13 * at.y + 2 * at.z) * sinf(12 * at.z + 4 * at.x);
        float girth = radius * (1 + 0.11f * lumps) * (1 - 0.1f * (stretch - 1) * at.y);
        crown.corners[i].position = product(at, (vec3){girth, radius * (stretch + 0.11f * lumps), girth});
    }
    return crown;
}

struct shape bench(void)
{
    struct shape bench = shape_box((vec3){-0.23f, 0.4f, -0.85f}, (vec3){0.23f, 0.47f, 0.85f});
    for (int end = -1; end <= 1; end += 2)
        shape_add(&bench, shape_moved(shape_box((vec3){-0.19f, 0, -0.05f}, (vec3){0.19f, 0.4f, 0.05f}),
                                      (vec3){0, 0, 0.62f * end}));
    return bench;
}

struct shape lantern_frame(float chain)
{
    struct shape frame =
        LATHE(6, {0, 0.17f}, {0.18f, 0.17f}, {0.12f, 0.26f}, {0.03f, 0.33f}, {0.008f, 0.38f}, {0.008f, chain});
    shape_add(&frame, LATHE(6, {0, -0.28f}, {0.04f, -0.21f}, {0.12f, -0.17f}, {0, -0.17f}));
    for (int i = 0; i < 6; i++) {
        vec3 at = {0.125f * cosf(PI / 3 * i), 0, 0.125f * sinf(PI / 3 * i)};
        shape_add(&frame, shape_moved(LATHE(4, {0.01f, -0.17f}, {0.01f, 0.17f}), at));
    }
    return frame;
}

struct shape lantern_glass(void)
{
    return LATHE(6, {0.12f, -0.17f}, {0.12f, 0.17f});
}

struct shape tiled(struct shape shape, float period)
{
    for (struct shape_corner *corner = shape.corners; corner < shape.corners + shape.corner_count; corner++) {
        vec3 at = scaled(corner->position, 1 / period), facing = abs3(corner->normal);
        corner->uv = (vec2){facing.x > 0.5f ? at.z : at.x, facing.y > 0.5f ? at.z : at.y};
    }
    return shape;
}

int paint(struct sketch *sketch, const char *name, float red, float green, float blue)
{
    return sketch_material(sketch, (struct sketch_material){name, .albedo = {red, green, blue}});
}

void place(struct sketch *sketch, const char *name, int mesh, vec3 at, float degrees, float size)
{
    vec4 turn = rotation_about((vec3){0, 1, 0}, degrees * PI / 180);
    sketch_node(sketch, mesh, (struct sketch_node){name, {at.x, at.y, at.z}, turn, splat(size)});
}
