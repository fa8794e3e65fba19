#include "common/survey/footprint.h"

#include <assert.h>

#include "common/geometry/uv_lookup.h"

#define OVERSHOOT 0.03f  /* a share of the distance from a fragment's middle to its corner */
#define STEP_PAST 0.005f /* how many texels beyond a wall the search for the next one starts */

static inline struct surface_point fragment_point(const struct fragment *fragment, vec2 place)
{
    return (struct surface_point){
        fragment->triangle & ~FRAGMENT_PARALLELOGRAM,
        interpolate2(fragment->corners[0], fragment->corners[1], fragment->corners[2], place)};
}

static bool is_parallelogram(const struct fragment *fragment)
{
    return fragment->triangle & FRAGMENT_PARALLELOGRAM;
}

static void cache_triangle(const struct texel_footprint *footprint, uint32_t triangle, uint32_t slot)
{
    struct corners corners = occluders_corners(footprint->occluders, triangle);
    vec3 face = face_vector(corners);
    footprint->cache->triangles[slot] = triangle;
    footprint->cache->slots[slot] =
        (struct cached_triangle){spawn_triangle_facing(corners, normalised(face)), length3(face)};
}

/* The result lasts until the next call. `triangle` may have FRAGMENT_PARALLELOGRAM. */
INLINE const struct cached_triangle *triangle_of(const struct texel_footprint *footprint, uint32_t triangle)
{
    triangle &= ~FRAGMENT_PARALLELOGRAM;
    uint32_t slot = triangle % CACHED_TRIANGLES;
    if (footprint->cache->triangles[slot] != triangle)
        cache_triangle(footprint, triangle, slot);
    return &footprint->cache->slots[slot];
}

/* This is texel_point_at, through the cache. */
INLINE struct texel_point point_at(const struct texel_footprint *footprint, struct surface_point location, float size)
{
    const struct spawn_triangle *spawn = &triangle_of(footprint, location.triangle)->spawn;
    return (struct texel_point){location, spawn_above(*spawn, location.barycentrics), spawn->normal, size};
}

/* Returns a position relative to `origin`, which keeps its precision where the scene's coordinates are large. */
INLINE vec3 offset_at(const struct spawn_triangle *spawn, vec2 barycentrics, vec3 origin)
{
    return plus_scaled(plus_scaled(minus(spawn->a, origin), spawn->ab, barycentrics.x), spawn->ac, barycentrics.y);
}

static vec2 fragment_middle(const struct fragment *fragment)
{
    return is_parallelogram(fragment) ? (vec2){0.5f, 0.5f} : (vec2){1.0f / 3, 1.0f / 3};
}

/* Returns the barycentrics of a point's projection onto a triangle, moved onto an edge if it falls outside. */
static vec2 clamped_barycentrics(struct corners corners, vec3 point)
{
    vec2 barycentrics = barycentrics_under(corners, point);
    float u = greater(barycentrics.x, 0), v = greater(barycentrics.y, 0),
          whole = u + v + greater(1 - barycentrics.x - barycentrics.y, 0);
    return isnormal(whole) ? (vec2){u / whole, v / whole} : (vec2){0, 0};
}

/* `point` is relative to `origin`. */
static struct surface_point nearest_point(const struct texel_footprint *footprint, vec3 origin, vec3 point)
{
    const struct fragment *fragments = footprint->fragments;
    struct surface_point best = fragment_point(fragments, fragment_middle(fragments));
    float least = INFINITY;
    for (uint32_t i = 0; i < footprint->texel->fragment_count; i++) {
        const struct spawn_triangle *spawn = &triangle_of(footprint, fragments[i].triangle)->spawn;
        const vec2 *at = fragments[i].corners;
        struct corners corners = {offset_at(spawn, at[0], origin), offset_at(spawn, at[1], origin),
                                  offset_at(spawn, at[2], origin)};
        vec2 place = clamped_barycentrics(corners, point);
        vec3 miss = minus(interpolate3(corners.a, corners.b, corners.c, place), point);
        if (dot3(miss, miss) < least) {
            least = dot3(miss, miss);
            best = fragment_point(&fragments[i], place);
        }
    }
    return best;
}

static inline float turn_towards(vec2 from, vec2 to, vec2 at)
{
    return (to.x - from.x) * (at.y - from.y) - (to.y - from.y) * (at.x - from.x);
}

/* Whether a place on a fragment's triangle is within the fragment. */
static bool fragment_holds(const struct fragment *fragment, vec2 at)
{
    const vec2 *corners = fragment->corners;
    float a = turn_towards(corners[0], corners[1], at), b = turn_towards(corners[1], corners[2], at),
          c = turn_towards(corners[2], corners[0], at);
    return lesser(a, lesser(b, c)) >= 0 || greater(a, greater(b, c)) <= 0;
}

/* Most centroids lie on or over a fragment, which is far quicker to find than the nearest one. */
static struct surface_point point_near(const struct texel_footprint *footprint, vec3 origin, vec3 point, float size)
{
    const struct fragment *fragments = footprint->fragments;
    vec2 under = {0};
    for (uint32_t i = 0; i < footprint->texel->fragment_count; i++) {
        const struct cached_triangle *triangle = triangle_of(footprint, fragments[i].triangle);
        const struct spawn_triangle *spawn = &triangle->spawn;
        vec3 arm = minus(point, minus(spawn->a, origin));
        if (!i || fragments[i].triangle != fragments[i - 1].triangle)
            under = (vec2){dot3(cross3(arm, spawn->ac), spawn->normal) / triangle->doubled_area,
                           dot3(cross3(spawn->ab, arm), spawn->normal) / triangle->doubled_area};
        if (fragment_holds(&fragments[i], under) && fabsf(doubled_area(fragments[i].corners)) > 0
            && fabsf(dot3(arm, spawn->normal)) < TEXEL_EPSILON * size && isfinite(under.x + under.y))
            return (struct surface_point){fragments[i].triangle & ~FRAGMENT_PARALLELOGRAM, under};
    }
    return nearest_point(footprint, origin, point);
}

/* Areas are computed from barycentrics, because a tiny fragment's corners would round to the same position. */
struct texel_point footprint_centre(const struct texel_footprint *footprint, float *curvature)
{
    const struct fragment *fragments = footprint->fragments;
    uint32_t count = footprint->texel->fragment_count;
    assert(count > 0);
    const struct spawn_triangle *first = &triangle_of(footprint, fragments->triangle)->spawn;
    vec3 origin = first->a, normal = first->normal, centroid = splat(0);
    float area = 0, turn = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct fragment *fragment = &fragments[i];
        const struct cached_triangle *triangle = triangle_of(footprint, fragment->triangle);
        area +=
            fabsf(doubled_area(fragment->corners)) * triangle->doubled_area * (is_parallelogram(fragment) ? 1 : 0.5f);
        vec2 middle = fragment_point(fragment, fragment_middle(fragment)).barycentrics;
        centroid = plus_scaled(centroid, offset_at(&triangle->spawn, middle, origin),
                               fragment->area_cdf - (i ? fragments[i - 1].area_cdf : 0));
        turn = greater(dot3(minus(triangle->spawn.normal, normal), minus(triangle->spawn.normal, normal)), turn);
    }
    float size = sqrtf(area / footprint->texel->coverage);
    *curvature = sqrtf(turn);
    return point_at(footprint,
                    count == 1 ? fragment_point(fragments, fragment_middle(fragments))
                               : point_near(footprint, origin, centroid, size),
                    size);
}

void footprint_sites(const struct texel_footprint *footprint, float size, struct texel_point sites[SITE_COUNT])
{
    for (uint32_t i = 0; i < SITE_COUNT; i++)
        sites[i] = point_at(
            footprint, sample_texel(footprint->fragments, footprint->texel->fragment_count, site_position(i)), size);
}

int central_site(const struct texel_point sites[SITE_COUNT], unsigned chosen)
{
    assert(chosen && chosen >> SITE_COUNT == 0);
    int best = __builtin_ctz(chosen);
    vec3 origin = sites[best].position, middle = splat(0);
    for (int i = 0; i < SITE_COUNT; i++)
        if (chosen >> i & 1)
            middle = plus(middle, minus(sites[i].position, origin));
    middle = plus_scaled(origin, middle, 1.0f / __builtin_popcount(chosen));
    float least = INFINITY;
    for (int i = 0; i < SITE_COUNT; i++) {
        vec3 miss = minus(sites[i].position, middle);
        if (chosen >> i & 1 && dot3(miss, miss) < least) {
            least = dot3(miss, miss);
            best = i;
        }
    }
    return best;
}

/* Returns a fragment's corner, or a point `overshoot` beyond it if that is still inside its triangle. */
static struct surface_point corner_point(const struct fragment *fragment, vec2 corner, float overshoot)
{
    vec2 middle = fragment_middle(fragment);
    struct surface_point beyond = fragment_point(
        fragment, (vec2){corner.x + overshoot * (corner.x - middle.x), corner.y + overshoot * (corner.y - middle.y)});
    vec2 at = beyond.barycentrics;
    return at.x > 0 && at.y > 0 && at.x + at.y < 1 ? beyond : fragment_point(fragment, corner);
}

/* A lane for each side of the rim, which spares find_rim branches that cannot be predicted. */
typedef float rim_floats __attribute__((vector_size(RIM_COUNT * sizeof(float))));
typedef int32_t rim_integers __attribute__((vector_size(RIM_COUNT * sizeof(int32_t))));

static void find_rim(const struct texel_footprint *footprint, const struct texel_point *centre, float overshoot,
                     struct texel_point rim[RIM_COUNT])
{
    static const vec2 places[] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}};
    struct frame frame = frame_about(centre->normal);
    vec3 along = from_frame(frame, (vec3){0.8f, 0.6f, 0}), across = from_frame(frame, (vec3){-0.6f, 0.8f, 0});
    rim_floats farthest = {0};
    rim_integers extremes = {0}; /* 4 * fragment + corner */
    for (uint32_t i = 0; i < footprint->texel->fragment_count; i++) {
        const struct fragment *fragment = &footprint->fragments[i];
        const struct spawn_triangle *spawn = &triangle_of(footprint, fragment->triangle)->spawn;
        vec3 arms[4];
        for (int corner = 0; corner < 3; corner++)
            arms[corner] = offset_at(spawn, fragment->corners[corner], centre->position);
        arms[3] = minus(plus(arms[1], arms[2]), arms[0]);
        for (int corner = 0; corner < 3 + is_parallelogram(fragment); corner++) {
            float x = dot3(arms[corner], along), y = dot3(arms[corner], across);
            rim_floats extents = {x, y, -x, -y};
            rim_integers farther = extents > farthest;
            extremes = (farther & (int32_t)(4 * i + corner)) | (~farther & extremes);
            farthest = (rim_floats)((farther & (rim_integers)extents) | (~farther & (rim_integers)farthest));
        }
    }
    for (int side = 0; side < RIM_COUNT; side++) {
        struct surface_point location =
            corner_point(&footprint->fragments[extremes[side] / 4], places[extremes[side] % 4], overshoot);
        rim[side] = point_at(footprint, farthest[side] > 0 ? location : centre->location, centre->size);
    }
}

void footprint_rim(const struct texel_footprint *footprint, const struct texel_point *centre,
                   struct texel_point rim[RIM_COUNT])
{
    find_rim(footprint, centre, OVERSHOOT, rim);
}

/* Adds the midpoint of each segment between two walls on the way from one point to another. Returns how many it
 * added. */
static int add_segment_midpoints(const struct occluders *occluders, const struct texel_point *from,
                                 const struct texel_point *to, struct texel_point *points)
{
    struct ray path = occluders_ray_between(occluders, from, to);
    float passed = 0, length = length3(path.direction);
    int count = 0;
    for (int walls = 0; walls <= MAX_SEGMENTS && passed < 1 && length > 0; walls++) {
        struct ray rest = path;
        rest.origin = plus_scaled(path.origin, path.direction, passed);
        rest.t_max = 1 - passed;
        struct hit hit = occluders_closest(occluders, rest);
        if (hit.triangle == NONE)
            break;
        if (walls) {
            struct texel_point *point = &points[count++];
            *point = *from;
            point->position =
                plus_scaled(from->position, minus(to->position, from->position), passed + hit.distance / 2);
            point->location.barycentrics =
                barycentrics_under(occluders_corners(occluders, from->location.triangle), point->position);
        }
        passed += hit.distance + STEP_PAST * from->size / length;
    }
    return count;
}

int footprint_outline(const struct texel_footprint *footprint, const struct texel_point *centre, bool with_segments,
                      struct texel_point outline[MAX_OUTLINE_POINTS])
{
    find_rim(footprint, centre, 0, outline);
    int count = RIM_COUNT;
    for (int i = 0; i < RIM_COUNT && with_segments; i++)
        count +=
            add_segment_midpoints(footprint->occluders, &outline[i], &outline[(i + 1) % RIM_COUNT], outline + count);
    return count;
}

unsigned footprint_sample_origins(const struct texel_footprint *footprint, const struct texel_point *centre,
                                  unsigned sites, struct texel_point points[SITE_COUNT])
{
    if (sites) {
        footprint_sites(footprint, centre->size, points);
        return sites;
    }
    footprint_rim(footprint, centre, points);
    points[RIM_COUNT] = *centre;
    return (2 << RIM_COUNT) - 1;
}
