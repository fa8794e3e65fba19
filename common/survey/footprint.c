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

static inline struct corners fragment_corners(const struct scene *scene, const struct fragment *fragment)
{
    struct corners whole = triangle_corners(scene, scene->triangles[fragment->triangle & ~FRAGMENT_PARALLELOGRAM]);
    return (struct corners){interpolate3(whole.a, whole.b, whole.c, fragment->corners[0]),
                            interpolate3(whole.a, whole.b, whole.c, fragment->corners[1]),
                            interpolate3(whole.a, whole.b, whole.c, fragment->corners[2])};
}

static vec2 fragment_middle(const struct fragment *fragment)
{
    return is_parallelogram(fragment) ? (vec2){0.5f, 0.5f} : (vec2){1.0f / 3, 1.0f / 3};
}

/* The area is computed from barycentrics, because a tiny fragment's corners would round to the same position. */
static float fragment_area(const struct scene *scene, const struct fragment *fragment)
{
    struct corners whole = triangle_corners(scene, scene->triangles[fragment->triangle & ~FRAGMENT_PARALLELOGRAM]);
    return fabsf(doubled_area(fragment->corners)) * length3(face_vector(whole))
           * (is_parallelogram(fragment) ? 1 : 0.5f);
}

/* Returns the barycentrics of a point's projection onto a triangle, moved onto an edge if it falls outside. */
static vec2 clamped_barycentrics(struct corners corners, vec3 point)
{
    vec2 barycentrics = barycentrics_under(corners, point);
    float u = greater(barycentrics.x, 0), v = greater(barycentrics.y, 0),
          whole = u + v + greater(1 - barycentrics.x - barycentrics.y, 0);
    return isnormal(whole) ? (vec2){u / whole, v / whole} : (vec2){0, 0};
}

static struct surface_point nearest_point(const struct scene *scene, const struct texel_footprint *footprint,
                                          vec3 point)
{
    const struct fragment *fragments = footprint->fragments;
    struct surface_point best = fragment_point(fragments, fragment_middle(fragments));
    float least = INFINITY;
    for (uint32_t i = 0; i < footprint->texel->fragment_count; i++) {
        struct corners corners = fragment_corners(scene, &fragments[i]);
        vec2 place = clamped_barycentrics(corners, point);
        vec3 miss = minus(interpolate3(corners.a, corners.b, corners.c, place), point);
        if (dot3(miss, miss) < least) {
            least = dot3(miss, miss);
            best = fragment_point(&fragments[i], place);
        }
    }
    return best;
}

struct texel_point footprint_centre(const struct occluders *occluders, const struct texel_footprint *footprint)
{
    const struct fragment *fragments = footprint->fragments;
    uint32_t count = footprint->texel->fragment_count;
    assert(count > 0);
    float area = 0;
    for (uint32_t i = 0; i < count; i++)
        area += fragment_area(occluders->scene, &fragments[i]);
    float size = sqrtf(area / footprint->texel->coverage);
    if (count == 1)
        return texel_point_at(occluders, fragment_point(fragments, fragment_middle(fragments)), size);
    vec3 middle = splat(0);
    for (uint32_t i = 0; i < count; i++) {
        struct corners corners = fragment_corners(occluders->scene, &fragments[i]);
        middle = plus_scaled(middle, interpolate3(corners.a, corners.b, corners.c, fragment_middle(&fragments[i])),
                             fragments[i].area_cdf - (i ? fragments[i - 1].area_cdf : 0));
    }
    return texel_point_at(occluders, nearest_point(occluders->scene, footprint, middle), size);
}

void footprint_sites(const struct occluders *occluders, const struct texel_footprint *footprint, float size,
                     struct texel_point sites[SITE_COUNT])
{
    for (uint32_t i = 0; i < SITE_COUNT; i++)
        sites[i] = texel_point_at(
            occluders, sample_texel(footprint->fragments, footprint->texel->fragment_count, site_position(i)), size);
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

static void find_rim(const struct occluders *occluders, const struct texel_footprint *footprint,
                     const struct texel_point *centre, float overshoot, struct texel_point rim[RIM_COUNT])
{
    static const vec2 places[] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}};
    struct frame frame = frame_about(centre->normal);
    vec3 along = from_frame(frame, (vec3){0.8f, 0.6f, 0}), across = from_frame(frame, (vec3){-0.6f, 0.8f, 0});
    float farthest[RIM_COUNT] = {0};
    uint32_t extremes[RIM_COUNT] = {0}; /* 4 * fragment + corner */
    for (uint32_t i = 0; i < footprint->texel->fragment_count; i++) {
        const struct fragment *fragment = &footprint->fragments[i];
        struct corners corners = fragment_corners(occluders->scene, fragment);
        for (int corner = 0; corner < 3 + is_parallelogram(fragment); corner++) {
            vec3 arm = minus(interpolate3(corners.a, corners.b, corners.c, places[corner]), centre->position);
            float extents[RIM_COUNT] = {dot3(arm, along), dot3(arm, across), -dot3(arm, along), -dot3(arm, across)};
            for (int side = 0; side < RIM_COUNT; side++) {
                extremes[side] = extents[side] > farthest[side] ? 4 * i + corner : extremes[side];
                farthest[side] = greater(extents[side], farthest[side]);
            }
        }
    }
    for (int side = 0; side < RIM_COUNT; side++) {
        struct surface_point location =
            corner_point(&footprint->fragments[extremes[side] / 4], places[extremes[side] % 4], overshoot);
        rim[side] = texel_point_at(occluders, farthest[side] > 0 ? location : centre->location, centre->size);
    }
}

void footprint_rim(const struct occluders *occluders, const struct texel_footprint *footprint,
                   const struct texel_point *centre, struct texel_point rim[RIM_COUNT])
{
    find_rim(occluders, footprint, centre, OVERSHOOT, rim);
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

int footprint_outline(const struct occluders *occluders, const struct texel_footprint *footprint,
                      const struct texel_point *centre, bool with_segments,
                      struct texel_point outline[MAX_OUTLINE_POINTS])
{
    find_rim(occluders, footprint, centre, 0, outline);
    int count = RIM_COUNT;
    for (int i = 0; i < RIM_COUNT && with_segments; i++)
        count += add_segment_midpoints(occluders, &outline[i], &outline[(i + 1) % RIM_COUNT], outline + count);
    return count;
}

unsigned footprint_sample_origins(const struct occluders *occluders, const struct texel_footprint *footprint,
                                  const struct texel_point *centre, unsigned sites,
                                  struct texel_point points[SITE_COUNT])
{
    if (sites) {
        footprint_sites(occluders, footprint, centre->size, points);
        return sites;
    }
    footprint_rim(occluders, footprint, centre, points);
    points[RIM_COUNT] = *centre;
    return (2 << RIM_COUNT) - 1;
}
