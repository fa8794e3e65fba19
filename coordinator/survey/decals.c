#include "coordinator/survey/decals.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/survey/finder.h"

#define TEXEL_RADIUS 1.0f  /* no part of a texel is farther than this many of its sides from its anchor */
#define SHADOW_LENGTH 4.0f /* how many times its height a decal shades the surface beside it, under a low sun */
#define HEADROOM 1.05f     /* a factor on a decal's height, for rounding */

struct marking {
    const struct ground *ground;
    bool *marks; /* for each triangle */
};

/* A decal may overhang its surface, so several places are tried. */
static void mark_decals(void *context, size_t first, size_t end)
{
    static const vec2 places[] = {{0.33f, 0.33f}, {0.08f, 0.08f}, {0.84f, 0.08f}, {0.08f, 0.84f}};
    const struct marking *marking = context;
    for (uint32_t triangle = first; triangle < end; triangle++)
        for (size_t i = 0; i < COUNT_OF(places) && !marking->marks[triangle]; i++)
            marking->marks[triangle] = ground_is_decal(marking->ground, (struct surface_point){triangle, places[i]});
}

static struct box decal_box(const void *context, uint32_t item)
{
    const struct decals *decals = context;
    struct corners corners = ground_corners(decals->ground, decals->triangles[item]);
    return box_round(corners.a, corners.b, corners.c,
                     SHADOW_LENGTH * ground_decal_reach(decals->ground, decals->triangles[item]));
}

void decals_find(struct decals *decals, const struct ground *ground)
{
    *decals = (struct decals){.ground = ground};
    struct marking marking = {ground, allocate(ground->scene->triangle_count, sizeof(bool))};
    parallel_for(ground->scene->triangle_count, 1 << 12, mark_decals, &marking);
    for (uint32_t i = 0; i < ground->scene->triangle_count; i++)
        if (marking.marks[i])
            APPEND(decals->triangles, decals->count, i);
    free(marking.marks);
    decals->tree = box_tree_create(decals, decals->count, decal_box);
}

void decals_free(struct decals *decals)
{
    free(decals->triangles);
    box_tree_free(&decals->tree);
    *decals = (struct decals){0};
}

struct decal_search {
    const struct decals *decals;
    const struct parcel *parcel;
    const struct stand *anchor;
    float height; /* of the highest so far, over the texel; 0 for none */
};

/* Whether a point is within `margin` of the inner side of each edge, as seen along the triangle's normal. */
static bool is_near_triangle(struct corners corners, vec3 point, float margin)
{
    vec2 barycentrics = weights_under(corners, point);
    float slack = margin / length3(face_vector(corners));
    return barycentrics.x >= -slack * length3(minus(corners.c, corners.a))
           && barycentrics.y >= -slack * length3(minus(corners.b, corners.a))
           && 1 - barycentrics.x - barycentrics.y >= -slack * length3(minus(corners.c, corners.b));
}

/* The decal may slope, so its plane is measured over the texel's rim as well. */
static bool measure_decal(void *context, uint32_t item)
{
    struct decal_search *search = context;
    const struct ground *ground = search->decals->ground;
    const struct stand *anchor = search->anchor;
    const struct triangle *triangles = ground->scene->triangles;
    uint32_t triangle = search->decals->triangles[item];
    struct corners corners = ground_corners(ground, triangle);
    vec3 normal = ground_normal(ground, triangle);
    float likeness = dot3(normal, anchor->normal), reach = ground_decal_reach(ground, triangle);
    float height = dot3(minus(corners.a, anchor->position), normal) / likeness;
    bool is_own = triangles[triangle].surface == triangles[anchor->location.triangle].surface
                  && !is_near_triangle(corners, anchor->position, 0);
    if (!(likeness > DECAL_LIKENESS && height > 0 && height <= reach) || is_own
        || !is_near_triangle(corners, anchor->position, TEXEL_RADIUS * anchor->size + SHADOW_LENGTH * height))
        return false;
    struct stand rim[RIM_COUNT];
    parcel_rim(ground, search->parcel, anchor, rim);
    for (int i = 0; i < RIM_COUNT; i++)
        height = greater(dot3(minus(corners.a, rim[i].position), normal) / likeness, height);
    search->height = greater(lesser(height, reach), search->height);
    return false;
}

struct texel_validity lift_over_decals(const struct decals *decals, const struct parcel *parcel,
                                       const struct stand *anchor, struct texel_validity validity)
{
    const struct ground *ground = decals->ground;
    struct decal_search search = {decals, parcel, anchor, 0};
    struct box box = box_widened((struct box){anchor->position, anchor->position}, TEXEL_RADIUS * anchor->size);
    if (decals->count)
        box_tree_search(&decals->tree, box, measure_decal, &search);
    if (!(search.height > 0))
        return validity;
    struct triangle triangle = ground->scene->triangles[anchor->location.triangle];
    struct corners corners = triangle_corners(ground->scene, triangle);
    float bulge = length3(curvature_lift(ground->scene, triangle, corners, anchor->location.barycentrics));
    float wanted = HEADROOM * greater(search.height, bulge * validity.lift / FULL_LIFT)
                   + 2 * spawn_triangle_facing(corners, anchor->normal).ray_offset;
    uint32_t lift = 0;
    while (lift < UINT8_MAX && decal_lift_height(lift) < wanted)
        lift++;
    struct stand starts[SITE_COUNT];
    unsigned chosen = parcel_starts(ground, parcel, anchor, validity.sites, starts);
    for (int i = 0; i < SITE_COUNT; i++)
        if (chosen >> i & 1
            && ground_stops(ground, ground_ray(ground, &starts[i], starts[i].normal, decal_lift_height(lift))))
            return validity;
    return (struct texel_validity){validity.sites, lift, validity.flags | VALIDITY_OVER_DECAL};
}
