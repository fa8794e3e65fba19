#include "tests/finish/stage.h"

vec3 turned(vec3 point, float angle)
{
    return (vec3){point.x * cosf(angle) + point.z * sinf(angle), point.y,
                  point.z * cosf(angle) - point.x * sinf(angle)};
}

struct shape shape_turned(struct shape shape, float angle)
{
    for (struct shape_corner *corner = shape.corners; corner < shape.corners + shape.corner_count; corner++) {
        corner->position = turned(corner->position, angle);
        corner->normal = turned(corner->normal, angle);
    }
    return shape;
}

struct shape crate(float half, float bottom, float top)
{
    return shape_box((vec3){-half, bottom, -half}, (vec3){half, top, half});
}

struct shape shape_fence(float half, float bottom, float top)
{
    struct shape fence = shape_quad((vec3){-half, bottom, half}, (vec3){2 * half, 0, 0}, (vec3){0, top - bottom, 0});
    shape_add(&fence, shape_quad((vec3){half, bottom, half}, (vec3){0, 0, -2 * half}, (vec3){0, top - bottom, 0}));
    shape_add(&fence, shape_quad((vec3){half, bottom, -half}, (vec3){-2 * half, 0, 0}, (vec3){0, top - bottom, 0}));
    shape_add(&fence, shape_quad((vec3){-half, bottom, -half}, (vec3){0, 0, 2 * half}, (vec3){0, top - bottom, 0}));
    return fence;
}

int black(struct sketch *sketch)
{
    return sketch_material(sketch, (struct sketch_material){.double_sided = true});
}

struct shape with_four_walls(struct shape roof, vec3 low, vec3 high)
{
    for (int side = 0; side < 4; side++)
        shape_add(&roof, shape_turned(shape_box(low, high), side * PI / 2));
    return roof;
}

struct sketch stage(float size)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_floor(size, 0), black(&sketch));
    return sketch;
}

struct sketch stage_with(float size, struct shape shape)
{
    struct sketch sketch = stage(size);
    sketch_add(&sketch, "thing", shape, black(&sketch));
    return sketch;
}

struct sketch uncut_stage_with(float size, struct shape shape)
{
    struct sketch sketch = sketch_create();
    sketch_add(&sketch, "floor", shape_with(shape_floor(size, 0), SHAPE_UVS | SHAPE_LIGHTMAP_UVS), black(&sketch));
    sketch_add(&sketch, "thing", shape, black(&sketch));
    return sketch;
}

struct range light_round(const struct baked *baked, float half, float angle)
{
    struct range range = {INFINITY, 0};
    for (int side = 0; side < 4; side++)
        for (int i = 0; i < 50; i++) {
            float light = baked_grey(baked, turned((vec3){half, 0, half * (i / 25.0f - 1)}, angle + side * PI / 2), UP);
            range = (struct range){lesser(light, range.least), greater(light, range.most)};
        }
    return range;
}

size_t count_texels(const struct baked *baked, enum texel_state state)
{
    const struct lightmaps *maps = &baked->bake.lightmaps;
    size_t count = 0;
    for (const struct lightmap *map = maps->pages; map < maps->pages + maps->page_count; map++)
        for (size_t at = 0; at < (size_t)map->width * map->height; at++)
            count += map->states[at] == state;
    return count;
}
