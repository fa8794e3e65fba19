#include "common/finish/seam_edges.h"

#include <assert.h>
#include <string.h>

#include "common/box_bvh.h"
#include "common/geometry/uv_lookup.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/scene.h"

#define SMOOTH_COSINE 0.9975f /* four degrees */
#define GAP 0.05f             /* in texels; edges that are nearer than this coincide */

enum { TRIANGLE_RUN = 1 << 14, TABLE_SIZE = 8 * TRIANGLE_RUN, EDGE_RUN = 1 << 10 };

/* An edge that may be on a chart's boundary. */
struct chart_edge {
    uint32_t uv_triangle, corner;
    vec3 from, to;
    float size, gap; /* in scene units: a texel's length, and the distance within which edges coincide */
};

struct seam_list {
    struct seam *seams;
    size_t count;
};

struct seam_search {
    const struct scene *scene;
    const struct layout *layout;
    bool *inner; /* for each edge of each UV triangle, whether it is known to be inside its chart */
    struct chart_edge *edges;
    size_t edge_count;
    struct box_bvh bvh;      /* over the edges */
    struct seam_list *found; /* one list for each run of edges */
};

static vec2 between(const vec2 corners[3], struct seam_edge side, float along)
{
    assert(side.corner < 3);
    vec2 from = corners[side.corner], to = corners[(side.corner + 1) % 3];
    float share = side.from + (side.to - side.from) * along;
    return (vec2){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

struct seam_point seam_edge_point(const struct layout *layout, struct seam_edge side, float along)
{
    const struct uv_triangle *uv_triangle = &layout->uv_triangles[side.uv_triangle];
    return (struct seam_point){{uv_triangle->triangle, between(uv_triangle->barycentrics, side, along)},
                               between(uv_triangle->page_coords, side, along)};
}

vec3 seam_edge_inward(const struct scene *scene, const struct layout *layout, struct seam_edge side)
{
    const struct uv_triangle *uv_triangle = &layout->uv_triangles[side.uv_triangle];
    struct corners whole = corners_of(scene, uv_triangle->triangle);
    vec2 from = uv_triangle->barycentrics[side.corner], to = uv_triangle->barycentrics[(side.corner + 1) % 3];
    vec3 along = plus_scaled(scaled(minus(whole.b, whole.a), to.x - from.x), minus(whole.c, whole.a), to.y - from.y);
    return scaled(normalised(cross3(normalised(face_vector(whole)), along)),
                  copysignf(1, doubled_area(uv_triangle->barycentrics)));
}

static vec3 normal_at(const struct scene *scene, struct surface_point location)
{
    struct triangle triangle = scene->triangles[location.triangle];
    return smooth_normal(scene, triangle, location.barycentrics,
                         normalised(face_vector(triangle_corners(scene, triangle))));
}

static bool transmits_at(const struct scene *scene, struct surface_point location)
{
    const struct surface *surface = surface_of(scene, location.triangle);
    return scene->materials[surface->material].flags & MATERIAL_DIFFUSE_TRANSMISSION;
}

/* The texels of a blind hold the light from behind it too, so they do not continue those of the wall round it. */
bool seam_is_smooth(const struct scene *scene, const struct layout *layout, const struct seam *seam, float along)
{
    struct surface_point one = seam_edge_point(layout, seam->sides[0], along).location;
    struct surface_point other = seam_edge_point(layout, seam->sides[1], along).location;
    return dot3(normal_at(scene, one), normal_at(scene, other)) >= SMOOTH_COSINE
           && transmits_at(scene, one) == transmits_at(scene, other);
}

static uint64_t corner_bits(const struct uv_triangle *uv_triangle, size_t corner)
{
    uint64_t bits;
    memcpy(&bits, &uv_triangle->page_coords[corner % 3], sizeof bits);
    return bits;
}

/* Whether two half-edges are the same edge on the page. They are numbered three to a UV triangle. */
static bool are_twins(const struct uv_triangle *uv_triangles, size_t one, size_t other)
{
    const struct uv_triangle *a = &uv_triangles[one / 3], *b = &uv_triangles[other / 3];
    return a->chart == b->chart && corner_bits(a, one) == corner_bits(b, other + 1)
           && corner_bits(a, one + 1) == corner_bits(b, other);
}

/* Marks the edges that two triangles of a chart share. Twins in different runs are missed, which only costs a little
 * time later. */
static void mark_inner_edges(void *context, size_t first, size_t end)
{
    const struct seam_search *search = context;
    const struct uv_triangle *uv_triangles = search->layout->uv_triangles + first;
    assert(3 * (end - first) < TABLE_SIZE);
    uint32_t *table = allocate(TABLE_SIZE, sizeof *table); /* a hash table of edges plus one */
    for (size_t edge = 0; edge < 3 * (end - first); edge++) {
        uint64_t sum = corner_bits(&uv_triangles[edge / 3], edge) + corner_bits(&uv_triangles[edge / 3], edge + 1);
        size_t slot = ((sum ^ sum >> 29) * 0x9e3779b97f4a7c15u >> 40) % TABLE_SIZE;
        while (table[slot] && !are_twins(uv_triangles, edge, table[slot] - 1))
            slot = (slot + 1) % TABLE_SIZE;
        if (table[slot])
            search->inner[3 * first + edge] = search->inner[3 * first + table[slot] - 1] = true;
        else
            table[slot] = edge + 1;
    }
    free(table);
}

static void add_edge(struct seam_search *search, uint32_t index, uint32_t corner)
{
    const struct uv_triangle *uv_triangle = &search->layout->uv_triangles[index];
    struct corners whole = corners_of(search->scene, uv_triangle->triangle);
    struct chart_edge edge = {.uv_triangle = index,
                              .corner = corner,
                              .from = interpolate3(whole.a, whole.b, whole.c, uv_triangle->barycentrics[corner]),
                              .to =
                                  interpolate3(whole.a, whole.b, whole.c, uv_triangle->barycentrics[(corner + 1) % 3])};
    vec2 a = uv_triangle->page_coords[corner], b = uv_triangle->page_coords[(corner + 1) % 3];
    float length = length3(minus(edge.to, edge.from));
    edge.size = length / page_distance(a, b);
    edge.gap = lesser(GAP * edge.size, length / 4) + 0x1p-21f * largest(max3(abs3(edge.from), abs3(edge.to)));
    if (isnormal(edge.size))
        APPEND(search->edges, search->edge_count, edge);
}

static struct box edge_box(const void *edges, uint32_t index)
{
    const struct chart_edge *edge = (const struct chart_edge *)edges + index;
    return box_around(edge->from, edge->to, edge->to, edge->gap);
}

static vec3 edge_point(const struct chart_edge *edge, float share)
{
    return plus_scaled(edge->from, minus(edge->to, edge->from), share);
}

/* Returns the parameter, from 0 to 1, of the point on an edge that is nearest to another point. */
static float nearest_share(const struct chart_edge *edge, vec3 point)
{
    vec3 span = minus(edge->to, edge->from);
    return clamped(dot3(minus(point, edge->from), span) / dot3(span, span), 0, 1);
}

/* A coarser level of detail or a decal is lit as if it were alone, so it is stitched only to itself. Light linking may
 * give two objects different light where they meet. */
static bool are_lit_alike(const struct seam_search *search, const struct chart_edge *a, const struct chart_edge *b)
{
    const struct scene *scene = search->scene;
    const struct uv_triangle *uv_triangles = search->layout->uv_triangles;
    const struct surface *one = &scene->surfaces[scene->triangles[uv_triangles[a->uv_triangle].triangle].surface],
                         *other = &scene->surfaces[scene->triangles[uv_triangles[b->uv_triangle].triangle].surface];
    return one->object == other->object
           || (one->flags & other->flags & SURFACE_CASTS
               && scene_has_same_lights_on(scene, one - scene->surfaces, other - scene->surfaces));
}

/* Edges that coincide are at most 30 degrees apart, since each end misses by at most a quarter of the shared length. */
static bool may_be_parallel(const struct chart_edge *a, const struct chart_edge *b)
{
    vec3 one = minus(a->to, a->from), other = minus(b->to, b->from);
    return square(dot3(normalised(one), other)) > 0.7f * dot3(other, other);
}

static bool match(const struct seam_search *search, const struct chart_edge *a, const struct chart_edge *b,
                  struct seam *seam)
{
    if (!may_be_parallel(a, b))
        return false;
    float from = nearest_share(a, b->from), to = nearest_share(a, b->to), gap = greater(a->gap, b->gap);
    vec3 start = edge_point(a, from), end = edge_point(a, to);
    float length = length3(minus(end, start));
    float shorter = lesser(length3(minus(a->to, a->from)), length3(minus(b->to, b->from)));
    if (length <= lesser(2 * gap, 0.9f * shorter))
        return false;
    *seam = (struct seam){{{a->uv_triangle, a->corner, from, to, a->size},
                           {b->uv_triangle, b->corner, nearest_share(b, start), nearest_share(b, end), b->size}}};
    float miss = greater(length3(minus(start, edge_point(b, seam->sides[1].from))),
                         length3(minus(end, edge_point(b, seam->sides[1].to))));
    if (miss > lesser(gap, length / 4))
        return false;
    const struct layout *layout = search->layout;
    vec2 here = seam_edge_point(layout, seam->sides[0], 0.5f).place,
         there = seam_edge_point(layout, seam->sides[1], 0.5f).place;
    bool uncut = layout->uv_triangles[a->uv_triangle].page == layout->uv_triangles[b->uv_triangle].page
                 && fabsf(here.x - there.x) + fabsf(here.y - there.y) < 2 * GAP;
    return !uncut && seam_is_smooth(search->scene, layout, seam, 0.5f)
           && dot3(seam_edge_inward(search->scene, layout, seam->sides[0]),
                   seam_edge_inward(search->scene, layout, seam->sides[1]))
                  < 0.5f
           && are_lit_alike(search, a, b);
}

struct edge_matching {
    const struct seam_search *search;
    uint32_t edge;
    struct seam_list *list;
};

static bool match_later(void *context, uint32_t other)
{
    const struct edge_matching *matching = context;
    const struct chart_edge *edges = matching->search->edges;
    struct seam seam;
    uint32_t low = other < matching->edge ? other : matching->edge;
    if (match(matching->search, &edges[low], &edges[matching->edge + other - low], &seam))
        APPEND(matching->list->seams, matching->list->count, seam);
    return false;
}

static void match_edges(void *context, size_t first, size_t end)
{
    const struct seam_search *search = context;
    for (size_t i = first; i < end; i++) {
        struct edge_matching matching = {search, search->bvh.order[i], &search->found[first / EDGE_RUN]};
        box_bvh_search_later(&search->bvh, i, match_later, &matching);
    }
}

static struct seam_list match_all(struct seam_search *search)
{
    size_t runs = (search->edge_count + EDGE_RUN - 1) / EDGE_RUN;
    search->found = allocate(runs, sizeof *search->found);
    search->bvh = box_bvh_create(search->edges, search->edge_count, edge_box);
    parallel_for(search->edge_count, EDGE_RUN, match_edges, search);
    struct seam_list all = {0};
    for (size_t run = 0; run < runs; run++) {
        for (size_t i = 0; i < search->found[run].count; i++)
            APPEND(all.seams, all.count, search->found[run].seams[i]);
        free(search->found[run].seams);
    }
    return all;
}

struct seam *find_seams(const struct scene *scene, const struct layout *layout, size_t *count)
{
    struct seam_search search = {
        .scene = scene, .layout = layout, .inner = allocate(3 * layout->uv_triangle_count, sizeof(bool))};
    parallel_for(layout->uv_triangle_count, TRIANGLE_RUN, mark_inner_edges, &search);
    for (size_t edge = 0; edge < 3 * layout->uv_triangle_count; edge++)
        if (!search.inner[edge])
            add_edge(&search, edge / 3, edge % 3);
    struct seam_list all = match_all(&search);
    free(search.inner);
    free(search.edges);
    box_bvh_free(&search.bvh);
    free(search.found);
    *count = all.count;
    return all.seams;
}
