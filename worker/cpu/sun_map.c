#include "worker/cpu/sun_map.h"

#include <assert.h>

#include "common/memory.h"
#include "common/scene.h"
#include "kernels/any_hit.h"
#include "kernels/surface.h"

/* More cells answer more rays, but not from the processor's caches. The fills bound the time that building takes. */
enum { MOST_CELLS = 1 << 20, MOST_FILLS = 1 << 25, LONGEST_SIDE = 1 << 15 };

static const float WIDEST_SUN = 0.2f; /* its radius, in radians */

static const struct light *brightest_sun(const struct world *world)
{
    const struct light *brightest = NULL;
    for (uint32_t i = 0; i < world->lighting.sun_count; i++) {
        const struct light *sun = &world->scene.lights[world->lighting.suns[i]];
        if (sun->radius < WIDEST_SUN && (!brightest || brightness(sun->intensity) > brightness(brightest->intensity)))
            brightest = sun;
    }
    return brightest;
}

/* Projects a triangle onto the map. Returns false for one that some ray may pass. */
static bool project_opaque_triangle(const struct scene *scene, const struct sun_map *map, uint32_t index,
                                    struct corners *projected)
{
    const struct surface *surface = surface_of(scene, index);
    if (!(surface->flags & SURFACE_CASTS) || surface_may_pass(scene, surface) || !scene_triangle_has_area(scene, index))
        return false;
    struct corners corners = corners_of(scene, index);
    *projected =
        (struct corners){sun_map_place(map, corners.a), sun_map_place(map, corners.b), sun_map_place(map, corners.c)};
    return true;
}

/* Scales the map's frame, which has unit axes, to fit the scene. Returns a bound on the scene's coordinates in cells,
 * or 0 if nothing casts a shadow. */
static float fit_grid(const struct scene *scene, struct sun_map *map)
{
    vec3 low = splat(FAR), high = splat(-FAR);
    double area = 0;
    struct corners projected;
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        if (!project_opaque_triangle(scene, map, i, &projected))
            continue;
        low = min3(min3(low, projected.a), min3(projected.b, projected.c));
        high = max3(max3(high, projected.a), max3(projected.b, projected.c));
        area += fabsf(face_vector(projected).z) / 2;
    }
    if (!(area > 0))
        return 0;
    vec3 size = minus(high, low);
    float cell_area = greater(size.x * size.y / MOST_CELLS, (float)(area / MOST_FILLS));
    float scale = lesser(1 / sqrtf(cell_area), LONGEST_SIDE / largest(size));
    map->frame = (struct frame){scaled(map->frame.x, scale), scaled(map->frame.y, scale), scaled(map->frame.z, scale)};
    map->offset = plus_scaled(splat(1), low, -scale);
    map->width = (int32_t)(size.x * scale) + 3, map->height = (int32_t)(size.y * scale) + 3;
    return 2 * scale * largest(max3(abs3(low), abs3(high)));
}

/* A triangle, ready to be rasterised conservatively. */
struct sun_occluder {
    vec3 corners[3];   /* anticlockwise */
    vec2 rise;         /* of its plane, along x and y */
    float radius;      /* of the square round a cell's centre that it must hold: a ray may cross it anywhere in there */
    float error_bound; /* what rounding can do to an edge's function, here or in a traversal */
    float drop;        /* from its plane at a cell's centre to a height that is surely under it in that square */
};

/* Returns false if the triangle is too small, thin or steep to cover any cell for sure. */
static bool make_sun_occluder(struct corners projected, float slope, float magnitude, struct sun_occluder *occluder)
{
    vec3 face = face_vector(projected);
    float area = fabsf(face.z), steepness = (fabsf(face.x) + fabsf(face.y)) / area;
    float rows = greater(fabsf(projected.b.y - projected.a.y), fabsf(projected.c.y - projected.a.y));
    if (!(area > greater(rows, 2) && slope * steepness < 0.25f))
        return false;
    float extent = largest(max3(abs3(minus(projected.b, projected.a)), abs3(minus(projected.c, projected.a))));
    float error_bound = 0x1p-16f * extent * (extent + magnitude), margin = error_bound * extent / area;
    float radius = (0.5f + slope * (SUN_MAP_STEP + 1 + margin)) / (1 - 2 * slope * steepness);
    *occluder = (struct sun_occluder){
        {projected.a, face.z > 0 ? projected.b : projected.c, face.z > 0 ? projected.c : projected.b},
        {-face.x / face.z, -face.y / face.z},
        radius,
        error_bound,
        radius * steepness + margin};
    return true;
}

static void rasterise_row(struct sun_map *map, const struct sun_occluder *occluder, int32_t row)
{
    float y = (float)row + 0.5f, left = 1, right = (float)map->width - 1; /* between which the centres lie */
    for (uint32_t i = 0; i < 3; i++) {
        vec3 from = occluder->corners[i], edge = minus(occluder->corners[(i + 1) % 3], from);
        float room = edge.x * (y - from.y) - occluder->radius * (fabsf(edge.x) + fabsf(edge.y)) - occluder->error_bound;
        if (edge.y > 0)
            right = lesser(right, from.x + room / edge.y);
        else if (edge.y < 0)
            left = greater(left, from.x + room / edge.y);
        else if (room <= 0)
            return;
    }
    if (!(left < right))
        return;
    vec3 corner = occluder->corners[0];
    float level = corner.z + occluder->rise.y * (y - corner.y) - occluder->drop;
    uint16_t *tops = &map->tops[row * map->width];
    for (int32_t column = (int32_t)(left + 0.5f); (float)column + 0.5f < right; column++)
        tops[column] = (uint16_t)greater(level + occluder->rise.x * ((float)column + 0.5f - corner.x), tops[column]);
}

static void rasterise_occluder(struct sun_map *map, const struct sun_occluder *occluder)
{
    const vec3 *corners = occluder->corners;
    float low = greater(lesser(corners[0].y, lesser(corners[1].y, corners[2].y)), 1);
    float high = lesser(greater(corners[0].y, greater(corners[1].y, corners[2].y)), (float)map->height - 1);
    for (int32_t row = (int32_t)low; (float)row < high; row++)
        rasterise_row(map, occluder, row);
}

void sun_map_build(const struct world *world, struct sun_map *map)
{
    const struct scene *scene = &world->scene;
    const struct light *sun = brightest_sun(world);
    *map = (struct sun_map){0};
    if (!sun || !world_has(world, FEATURE_OCCLUDER_CACHE) || scene->settings.bounces == 0)
        return;
    map->frame = frame_about(scaled(sun->direction, -1));
    map->slope = 1.01f * tanf(sun->radius) + 0x1p-16f;
    float magnitude = fit_grid(scene, map);
    if (!isnormal(magnitude))
        return;
    assert(map->width > 2 && map->height > 2);
    map->tops = allocate((size_t)map->width * map->height, sizeof *map->tops);
    struct corners projected;
    struct sun_occluder occluder;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        if (project_opaque_triangle(scene, map, i, &projected)
            && make_sun_occluder(projected, map->slope, magnitude, &occluder))
            rasterise_occluder(map, &occluder);
}

void sun_map_free(struct sun_map *map)
{
    free(map->tops);
    *map = (struct sun_map){0};
}
