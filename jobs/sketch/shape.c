#include "jobs/sketch/shape.h"

#include <string.h>

#include "common/memory.h"

static struct shape shape_of(const vec3 positions[3], const vec2 uvs[3])
{
    vec3 normal = normalised(cross3(minus(positions[1], positions[0]), minus(positions[2], positions[0])));
    if (!(length3(normal) > 0))
        normal = (vec3){0, 1, 0};
    struct shape shape = {allocate(3, sizeof *shape.corners), 3, SHAPE_NORMALS | SHAPE_UVS};
    for (int i = 0; i < 3; i++)
        shape.corners[i] = (struct shape_corner){positions[i], normal, uvs[i], uvs[i], {1, 1, 1, 1}};
    return shape;
}

struct shape shape_triangle(vec3 a, vec3 b, vec3 c)
{
    return shape_of((vec3[]){a, b, c}, (vec2[]){{0, 0}, {1, 0}, {1, 1}});
}

struct shape shape_patch(vec3 a, vec3 b, vec3 c, vec3 d)
{
    return shape_joined(shape_triangle(a, b, c), shape_of((vec3[]){a, c, d}, (vec2[]){{0, 0}, {1, 1}, {0, 1}}));
}

struct shape shape_quad(vec3 corner, vec3 u, vec3 v)
{
    return shape_patch(corner, plus(corner, u), plus(plus(corner, u), v), plus(corner, v));
}

struct shape shape_floor(float size, float height)
{
    return shape_quad((vec3){-size / 2, height, -size / 2}, (vec3){0, 0, size}, (vec3){size, 0, 0});
}

struct shape shape_box(vec3 low, vec3 high)
{
    static const int faces[6][4] = {{0, 4, 6, 2}, {1, 3, 7, 5}, {0, 1, 5, 4}, {2, 6, 7, 3}, {0, 2, 3, 1}, {4, 5, 7, 6}};
    vec3 at[8];
    for (int i = 0; i < 8; i++)
        at[i] = (vec3){i & 1 ? high.x : low.x, i & 2 ? high.y : low.y, i & 4 ? high.z : low.z};
    struct shape box = {0};
    for (int i = 0; i < 6; i++)
        shape_add(&box, shape_patch(at[faces[i][0]], at[faces[i][1]], at[faces[i][2]], at[faces[i][3]]));
    return box;
}

struct shape shape_room(float size)
{
    return shape_flipped(shape_box((vec3){-size / 2, 0, -size / 2}, (vec3){size / 2, size, size / 2}));
}

struct shape shape_sphere(float radius, uint32_t segments)
{
    uint32_t rings = segments / 2;
    vec2 *outline = allocate(rings + 1, sizeof *outline);
    for (uint32_t i = 0; i <= rings; i++)
        outline[i] = (vec2){i % rings ? radius * sinf(PI * i / rings) : 0, -radius * cosf(PI * i / rings)};
    struct shape sphere = shape_lathe(outline, rings + 1, segments);
    for (size_t i = 0; i < sphere.corner_count; i++)
        sphere.corners[i].normal = normalised(sphere.corners[i].position);
    free(outline);
    return sphere;
}

static vec3 edge_normal(const vec2 *edge)
{
    return normalised((vec3){edge[1].y - edge[0].y, edge[0].x - edge[1].x, 0});
}

/* At one end of an edge of an outline, in the XY plane. */
static vec3 outline_normal(const vec2 *outline, size_t count, size_t edge, size_t point)
{
    vec3 own = edge_normal(outline + edge);
    if (point == 0 || point == count - 1)
        return own;
    vec3 next = edge_normal(outline + (point == edge ? edge - 1 : point));
    return dot3(own, next) > 0.75f ? normalised(plus(own, next)) : own;
}

static vec3 spun(vec3 flat, float angle)
{
    return (vec3){flat.x * cosf(angle), flat.y, -flat.x * sinf(angle)};
}

struct shape shape_lathe(const vec2 *outline, size_t count, uint32_t segments)
{
    static const uint32_t steps[6][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}};
    struct shape shape = {allocate(6 * count * segments, sizeof *shape.corners), 0, SHAPE_NORMALS | SHAPE_UVS};
    for (size_t i = 0; i < 6 * (count - 1) * segments; i++) {
        size_t edge = i / 6 / segments, point = edge + steps[i % 6][1], column = i / 6 % segments + steps[i % 6][0];
        if (outline[edge + i % 6 / 3].x == 0)
            continue; /* this triangle has a whole side on the axis */
        float angle = 2 * PI * (float)(column % segments) / segments;
        vec3 position = spun((vec3){outline[point].x, outline[point].y, 0}, angle);
        vec2 uv = {(float)column / segments, (float)point / (float)(count - 1)};
        shape.corners[shape.corner_count++] = (struct shape_corner){
            position, spun(outline_normal(outline, count, edge, point), angle), uv, uv, {1, 1, 1, 1}};
    }
    return shape;
}

struct shape shape_flipped(struct shape shape)
{
    for (size_t i = 0; i < shape.corner_count; i++)
        shape.corners[i].normal = minus(splat(0), shape.corners[i].normal);
    for (size_t i = 0; i < shape.corner_count; i += 3) {
        struct shape_corner first = shape.corners[i];
        shape.corners[i] = shape.corners[i + 2];
        shape.corners[i + 2] = first;
    }
    return shape;
}

struct shape shape_moved(struct shape shape, vec3 step)
{
    for (size_t i = 0; i < shape.corner_count; i++)
        shape.corners[i].position = plus(shape.corners[i].position, step);
    return shape;
}

struct shape shape_with(struct shape shape, unsigned attributes)
{
    shape.attributes = attributes;
    return shape;
}

struct shape shape_joined(struct shape shape, struct shape more)
{
    shape_add(&shape, more);
    return shape;
}

void shape_add(struct shape *shape, struct shape more)
{
    shape->corners = reallocate(shape->corners, shape->corner_count + more.corner_count, sizeof *more.corners);
    if (more.corner_count)
        memcpy(shape->corners + shape->corner_count, more.corners, more.corner_count * sizeof *more.corners);
    shape->corner_count += more.corner_count;
    shape->attributes |= more.attributes;
    free(more.corners);
}
