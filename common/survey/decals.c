#include "common/survey/decals.h"

#include "common/geometry/uv_lookup.h"
#include "common/memory.h"
#include "common/parallel.h"

#define TEXEL_RADIUS 1.0f  /* no part of a texel is farther than this many of its sides from its centre */
#define SHADOW_LENGTH 4.0f /* how many times its height a decal shades the surface beside it, under a low sun */
#define HEADROOM 1.05f     /* a factor on a decal's height, for rounding */

struct marking {
    const struct occluders *occluders;
    bool *marks; /* for each triangle */
};

/* A decal may overhang its surface, so several places are tried. */
static void mark_decals(void *context, size_t first, size_t end)
{
    static const vec2 places[] = {{0.33f, 0.33f}, {0.08f, 0.08f}, {0.84f, 0.08f}, {0.08f, 0.84f}};
    const struct marking *marking = context;
    for (uint32_t triangle = first; triangle < end; triangle++)
        for (size_t i = 0; i < COUNT_OF(places) && !marking->marks[triangle]; i++)
            marking->marks[triangle] = occluders_is_decal(marking->occluders, triangle, places[i]);
}

static struct box decal_box(const void *context, uint32_t item)
{
    const struct decals *decals = context;
    struct corners corners = occluders_corners(decals->occluders, decals->triangles[item]);
    return box_around(corners.a, corners.b, corners.c,
                      SHADOW_LENGTH * occluders_decal_height(decals->occluders, decals->triangles[item]));
}

void decals_find(struct decals *decals, const struct occluders *occluders)
{
    *decals = (struct decals){.occluders = occluders};
    struct marking marking = {occluders, allocate(occluders->scene->triangle_count, sizeof(bool))};
    parallel_for(occluders->scene->triangle_count, 1 << 12, mark_decals, &marking);
    for (uint32_t i = 0; i < occluders->scene->triangle_count; i++)
        if (marking.marks[i])
            APPEND(decals->triangles, decals->count, i);
    free(marking.marks);
    decals->bvh = box_bvh_create(decals, decals->count, decal_box);
}

void decals_free(struct decals *decals)
{
    free(decals->triangles);
    box_bvh_free(&decals->bvh);
    *decals = (struct decals){0};
}

struct decal_search {
    const struct decals *decals;
    const struct texel_footprint *footprint;
    const struct texel_point *texel;
    float height; /* of the highest so far, over the texel; 0 for none */
};

/* Whether a point is within `margin` of the inner side of each edge, as seen along the triangle's normal. */
static bool is_near_triangle(struct corners corners, vec3 point, float margin)
{
    vec2 barycentrics = barycentrics_under(corners, point);
    float slack = margin / length3(face_vector(corners));
    return barycentrics.x >= -slack * length3(minus(corners.c, corners.a))
           && barycentrics.y >= -slack * length3(minus(corners.b, corners.a))
           && 1 - barycentrics.x - barycentrics.y >= -slack * length3(minus(corners.c, corners.b));
}

/* The decal may slope, so its plane is measured over the texel's rim as well. */
static bool measure_decal(void *context, uint32_t item)
{
    struct decal_search *search = context;
    const struct occluders *occluders = search->decals->occluders;
    const struct texel_point *texel = search->texel;
    const struct triangle *triangles = occluders->scene->triangles;
    uint32_t triangle = search->decals->triangles[item];
    struct corners corners = occluders_corners(occluders, triangle);
    vec3 normal = occluders_normal(occluders, triangle);
    float likeness = dot3(normal, texel->normal), reach = occluders_decal_height(occluders, triangle);
    float height = dot3(minus(corners.a, texel->position), normal) / likeness;
    bool is_own = triangles[triangle].surface == triangles[texel->location.triangle].surface
                  && !is_near_triangle(corners, texel->position, 0);
    if (!(likeness > DECAL_MIN_COSINE && height > 0 && height <= reach) || is_own
        || !is_near_triangle(corners, texel->position, TEXEL_RADIUS * texel->size + SHADOW_LENGTH * height))
        return false;
    struct texel_point rim[RIM_COUNT];
    footprint_rim(search->footprint, texel, rim);
    for (int i = 0; i < RIM_COUNT; i++)
        height = greater(dot3(minus(corners.a, rim[i].position), normal) / likeness, height);
    search->height = greater(lesser(height, reach), search->height);
    return false;
}

struct texel_validity lift_over_decals(const struct decals *decals, const struct texel_footprint *footprint,
                                       const struct texel_point *texel, struct texel_validity validity)
{
    const struct occluders *occluders = decals->occluders;
    struct decal_search search = {decals, footprint, texel, 0};
    struct box box = box_widened((struct box){texel->position, texel->position}, TEXEL_RADIUS * texel->size);
    if (decals->count)
        box_bvh_search(&decals->bvh, box, measure_decal, &search);
    if (!(search.height > 0))
        return validity;
    struct triangle triangle = occluders->scene->triangles[texel->location.triangle];
    struct corners corners = triangle_corners(occluders->scene, triangle);
    float bulge = length3(curvature_lift(occluders->scene, triangle, corners, texel->location.barycentrics));
    float wanted = HEADROOM * greater(search.height, bulge * validity.lift / FULL_LIFT)
                   + 2 * spawn_triangle_facing(corners, texel->normal).ray_offset;
    uint32_t lift = 0;
    while (lift < UINT8_MAX && decal_lift_height(lift) < wanted)
        lift++;
    struct texel_point starts[SITE_COUNT];
    unsigned chosen = footprint_sample_origins(footprint, texel, validity.sites, starts);
    for (int i = 0; i < SITE_COUNT; i++)
        if (chosen >> i & 1
            && occluders_block(occluders,
                               occluders_ray_from(occluders, &starts[i], starts[i].normal, decal_lift_height(lift))))
            return validity;
    return (struct texel_validity){validity.sites, lift, validity.flags | VALIDITY_OVER_DECAL};
}
