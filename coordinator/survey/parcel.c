#include "coordinator/survey/parcel.h"

#include "coordinator/survey/finder.h"

#define OVERREACH 0.03f  /* of the way from a fragment's middle to its corner */
#define STEP_PAST 0.005f /* texels beyond a wall, to look for the next */

static inline struct surface_point fragment_spot(const struct fragment *fragment, vec2 place)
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

/* From the weights rather than the corners' positions, which round away a speck. */
static float fragment_area(const struct scene *scene, const struct fragment *fragment)
{
    struct corners whole = triangle_corners(scene, scene->triangles[fragment->triangle & ~FRAGMENT_PARALLELOGRAM]);
    return fabsf(doubled_area(fragment->corners)) * length3(face_vector(whole))
           * (is_parallelogram(fragment) ? 1 : 0.5f);
}

/* The place in a triangle under a point, or one on its edge if the point is beyond that. */
static vec2 place_under(struct corners corners, vec3 point)
{
    vec2 barycentrics = weights_under(corners, point);
    float u = greater(barycentrics.x, 0), v = greater(barycentrics.y, 0),
          whole = u + v + greater(1 - barycentrics.x - barycentrics.y, 0);
    return isnormal(whole) ? (vec2){u / whole, v / whole} : (vec2){0, 0};
}

static struct surface_point spot_nearest(const struct scene *scene, const struct parcel *parcel, vec3 point)
{
    const struct fragment *fragments = parcel->fragments;
    struct surface_point best = fragment_spot(fragments, fragment_middle(fragments));
    float least = INFINITY;
    for (uint32_t i = 0; i < parcel->texel->fragment_count; i++) {
        struct corners corners = fragment_corners(scene, &fragments[i]);
        vec2 place = place_under(corners, point);
        vec3 miss = minus(interpolate3(corners.a, corners.b, corners.c, place), point);
        if (dot3(miss, miss) < least) {
            least = dot3(miss, miss);
            best = fragment_spot(&fragments[i], place);
        }
    }
    return best;
}

struct stand parcel_middle(const struct ground *ground, const struct parcel *parcel)
{
    const struct fragment *fragments = parcel->fragments;
    uint32_t count = parcel->texel->fragment_count;
    float area = 0;
    for (uint32_t i = 0; i < count; i++)
        area += fragment_area(ground->scene, &fragments[i]);
    float size = sqrtf(area / parcel->texel->coverage);
    if (count == 1)
        return ground_stand(ground, fragment_spot(fragments, fragment_middle(fragments)), size);
    vec3 middle = splat(0);
    for (uint32_t i = 0; i < count; i++) {
        struct corners corners = fragment_corners(ground->scene, &fragments[i]);
        middle = plus_scaled(middle, interpolate3(corners.a, corners.b, corners.c, fragment_middle(&fragments[i])),
                             fragments[i].area_cdf - (i ? fragments[i - 1].area_cdf : 0));
    }
    return ground_stand(ground, spot_nearest(ground->scene, parcel, middle), size);
}

void parcel_sites(const struct ground *ground, const struct parcel *parcel, float size, struct stand sites[SITE_COUNT])
{
    for (uint32_t i = 0; i < SITE_COUNT; i++)
        sites[i] = ground_stand(ground,
                                sample_texel(parcel->fragments, parcel->texel->fragment_count, site_position(i)), size);
}

int central_site(const struct stand sites[SITE_COUNT], unsigned chosen)
{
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

/* A corner of a fragment, or a place `overreach` beyond it if its triangle goes on so far. */
static struct surface_point corner_spot(const struct fragment *fragment, vec2 corner, float overreach)
{
    vec2 middle = fragment_middle(fragment);
    struct surface_point beyond = fragment_spot(
        fragment, (vec2){corner.x + overreach * (corner.x - middle.x), corner.y + overreach * (corner.y - middle.y)});
    vec2 at = beyond.barycentrics;
    return at.x > 0 && at.y > 0 && at.x + at.y < 1 ? beyond : fragment_spot(fragment, corner);
}

static void find_rim(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                     float overreach, struct stand rim[RIM_COUNT])
{
    static const vec2 places[] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}};
    struct frame frame = frame_about(anchor->normal);
    vec3 along = from_frame(frame, (vec3){0.8f, 0.6f, 0}), across = from_frame(frame, (vec3){-0.6f, 0.8f, 0});
    float farthest[RIM_COUNT] = {0};
    uint32_t winners[RIM_COUNT] = {0}; /* four to a fragment */
    for (uint32_t i = 0; i < parcel->texel->fragment_count; i++) {
        const struct fragment *fragment = &parcel->fragments[i];
        struct corners corners = fragment_corners(ground->scene, fragment);
        for (int corner = 0; corner < 3 + is_parallelogram(fragment); corner++) {
            vec3 arm = minus(interpolate3(corners.a, corners.b, corners.c, places[corner]), anchor->position);
            float reaches[RIM_COUNT] = {dot3(arm, along), dot3(arm, across), -dot3(arm, along), -dot3(arm, across)};
            for (int side = 0; side < RIM_COUNT; side++) {
                winners[side] = reaches[side] > farthest[side] ? 4 * i + corner : winners[side];
                farthest[side] = greater(reaches[side], farthest[side]);
            }
        }
    }
    for (int side = 0; side < RIM_COUNT; side++) {
        struct surface_point location =
            corner_spot(&parcel->fragments[winners[side] / 4], places[winners[side] % 4], overreach);
        rim[side] = ground_stand(ground, farthest[side] > 0 ? location : anchor->location, anchor->size);
    }
}

void parcel_rim(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                struct stand rim[RIM_COUNT])
{
    find_rim(ground, parcel, anchor, OVERREACH, rim);
}

/* Adds a place amid each stretch between two walls on the way from one stand to another. Returns how many. */
static int add_stretches(const struct ground *ground, const struct stand *from, const struct stand *to,
                         struct stand *stands)
{
    struct ray path = ground_path(ground, from, to);
    float passed = 0, length = length3(path.direction);
    int count = 0;
    for (int walls = 0; walls <= MOST_STRETCHES && passed < 1 && length > 0; walls++) {
        struct ray rest = path;
        rest.origin = plus_scaled(path.origin, path.direction, passed);
        rest.t_max = 1 - passed;
        struct hit hit = ground_closest(ground, rest);
        if (hit.triangle == NONE)
            break;
        if (walls) {
            struct stand *stand = &stands[count++];
            *stand = *from;
            stand->position =
                plus_scaled(from->position, minus(to->position, from->position), passed + hit.distance / 2);
            stand->location.barycentrics =
                weights_under(ground_corners(ground, from->location.triangle), stand->position);
        }
        passed += hit.distance + STEP_PAST * from->size / length;
    }
    return count;
}

int parcel_outline(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                   bool with_stretches, struct stand outline[MOST_OUTLINE])
{
    find_rim(ground, parcel, anchor, 0, outline);
    int count = RIM_COUNT;
    for (int i = 0; i < RIM_COUNT && with_stretches; i++)
        count += add_stretches(ground, &outline[i], &outline[(i + 1) % RIM_COUNT], outline + count);
    return count;
}

unsigned parcel_starts(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                       unsigned sites, struct stand stands[SITE_COUNT])
{
    if (sites) {
        parcel_sites(ground, parcel, anchor->size, stands);
        return sites;
    }
    parcel_rim(ground, parcel, anchor, stands);
    stands[RIM_COUNT] = *anchor;
    return (2 << RIM_COUNT) - 1;
}
