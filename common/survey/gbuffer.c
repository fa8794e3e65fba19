#include "common/survey/gbuffer.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "common/scratch.h"

/* Neighbours on a page that are farther apart in the scene than this many texels lie on either side of a slit in
 * their chart. */
#define MAX_NEIGHBOUR_DISTANCE 6.0f

enum { MOST_KEPT_RASTERS = 64, TILES_AT_ONCE = 8, ADJACENCY_RAYS = 2 };

#define ADJACENCY_REACH 1.3f /* texels, to a neighbour's point */

static struct texel_box window_of(const struct gbuffer *gbuffer)
{
    return (struct texel_box){gbuffer->left, gbuffer->top, gbuffer->left + gbuffer->width,
                              gbuffer->top + gbuffer->height};
}

/* One thread's way through some tiles. */
struct tile_walk {
    const struct gbuffer *gbuffer;
    const struct texel_visitor *visitor; /* or NULL */
    bool finds_adjacency;
    const struct texel_validity *validities; /* as for gbuffer_create */
    size_t tile;                             /* the current one, in the G-buffer's list */
    const struct raster *raster;             /* of that tile; NULL until it is needed */
    struct tile_mask wanted;                 /* the texels that need fragments, unless the G-buffer has kept them all */
    struct raster scratch;
    struct triangle_cache cache;
};

static void walk_begin(struct tile_walk *walk, const struct tile_walk *plan)
{
    *walk = *plan;
    memset(walk->cache.triangles, 0xff, sizeof walk->cache.triangles);
}

static const struct tile *walk_to(struct tile_walk *walk, size_t tile)
{
    walk->tile = tile;
    walk->raster = NULL;
    return &walk->gbuffer->layout->tiles[walk->gbuffer->tiles[tile]];
}

static const struct raster *walk_raster(struct tile_walk *walk)
{
    const struct gbuffer *gbuffer = walk->gbuffer;
    struct raster *raster = gbuffer->rasters ? &gbuffer->rasters[walk->tile] : &walk->scratch;
    if (!walk->raster && (raster == &walk->scratch || !raster->texel_count))
        raster_tile_part(raster, gbuffer->layout, gbuffer->tiles[walk->tile], &walk->wanted);
    return walk->raster = raster;
}

static uint32_t first_index(const struct tile_walk *walk)
{
    return walk->gbuffer->layout->tiles[walk->gbuffer->tiles[walk->tile]].first_texel - walk->gbuffer->first_texel;
}

static struct texel_footprint footprint_of(struct tile_walk *walk, uint32_t number, const struct occluders *occluders)
{
    const struct raster *raster = walk_raster(walk);
    const struct texel *texel = &raster->texels[number];
    return (struct texel_footprint){occluders,
                                    &walk->cache,
                                    texel,
                                    raster->fragments + texel->first_fragment,
                                    first_index(walk) + number,
                                    gbuffer_offset(walk->gbuffer, (int)texel->x, (int)texel->y)};
}

static void write_texel(const struct tile_walk *walk, const struct texel_footprint *footprint)
{
    const struct gbuffer *gbuffer = walk->gbuffer;
    uint32_t skipped = gbuffer->layout->tiles[gbuffer->tiles[0]].first_texel - gbuffer->first_texel;
    struct texel_validity validity =
        walk->validities ? walk->validities[footprint->index - skipped] : (struct texel_validity){0};
    float curvature;
    struct texel_point point = footprint_centre(footprint, &curvature);
    if (validity.sites) {
        struct texel_point sites[SITE_COUNT];
        footprint_sites(footprint, point.size, sites);
        point = sites[central_site(sites, validity.sites)];
    }
    gbuffer->texels[footprint->at] =
        (struct gbuffer_texel){point,     footprint->index, footprint->texel->chart, footprint->texel->coverage,
                               curvature, validity.sites,   validity.flags};
}

static void write_tiles(void *context, size_t first, size_t end)
{
    struct tile_walk walk;
    walk_begin(&walk, context);
    for (size_t i = first; i < end; i++) {
        walk.wanted = tile_mask_of_box(walk_to(&walk, i), window_of(walk.gbuffer));
        for (uint32_t k = 0, count = walk_raster(&walk)->texel_count; k < count; k++) {
            if (!walk.raster->texels[k].fragment_count)
                continue;
            struct texel_footprint footprint = footprint_of(&walk, k, walk.gbuffer->occluders);
            write_texel(&walk, &footprint);
        }
    }
    raster_free(&walk.scratch);
}

static bool are_neighbours(const struct gbuffer_texel *a, const struct gbuffer_texel *b)
{
    return b && a->chart == b->chart && !(dot3(a->point.normal, b->point.normal) <= -0.5f)
           && length3(minus(a->point.position, b->point.position))
                  < MAX_NEIGHBOUR_DISTANCE * greater(a->point.size, b->point.size);
}

static enum adjacency find_adjacency(const struct occluders *occluders, const struct gbuffer_texel *a,
                                     const struct gbuffer_texel *b)
{
    if (!are_neighbours(a, b))
        return ADJACENCY_NONE;
    return occluders_block(occluders, occluders_ray_between(occluders, &a->point, &b->point)) ? ADJACENCY_BLOCKED
                                                                                              : ADJACENCY_OPEN;
}

/* Sets a texel's adjacency if the survey has traced the same rays, which it has unless sites have moved their ends. */
static bool reuse_adjacency(const struct gbuffer *gbuffer, int x, int y)
{
    size_t at = gbuffer_offset(gbuffer, x, y);
    const struct gbuffer_texel *texel = &gbuffer->texels[at];
    if (!(texel->flags & VALIDITY_UNBLOCKED) || texel->sites)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        const struct gbuffer_texel *other = gbuffer_at(gbuffer, x + !axis, y + axis);
        if (other && other->sites)
            return false;
        gbuffer->adjacency[at][axis] = are_neighbours(texel, other) ? ADJACENCY_OPEN : ADJACENCY_NONE;
    }
    return true;
}

static void visit_member(void *context, const struct group_member *member, const struct occluders *nearby)
{
    struct tile_walk *walk = context;
    const struct gbuffer *gbuffer = walk->gbuffer;
    const struct tile *tile = &gbuffer->layout->tiles[gbuffer->tiles[walk->tile]];
    int x = (int)tile->x + z_order_column(member->place), y = (int)tile->y + z_order_column(member->place / 2);
    size_t at = gbuffer_offset(gbuffer, x, y);
    for (int axis = 0; walk->finds_adjacency && axis < 2; axis++)
        gbuffer->adjacency[at][axis] =
            find_adjacency(nearby, &gbuffer->texels[at], gbuffer_at(gbuffer, x + !axis, y + axis));
    if (member->rays == (walk->finds_adjacency ? ADJACENCY_RAYS : 0))
        return;
    if (walk->visitor->visit_point) {
        walk->visitor->visit_point(walk->visitor->context, nearby, x, y);
        return;
    }
    struct texel_footprint footprint = footprint_of(walk, member->number, nearby);
    walk->visitor->visit(walk->visitor->context, &footprint);
}

static uint32_t list_members(struct tile_walk *walk, const struct tile *tile, struct group_member *members)
{
    uint32_t count = 0, first = first_index(walk);
    struct tile_mask in_window = tile_mask_of_box(tile, window_of(walk->gbuffer));
    walk->wanted = (struct tile_mask){{0}};
    for (int i = 0; i < TILE_AREA; i++) {
        int column = z_order_column(i), row = z_order_column(i / 2), x = (int)tile->x + column, y = (int)tile->y + row;
        if (!((in_window.rows[row] & tile->texels.rows[row]) >> column & 1))
            continue;
        const struct gbuffer_texel *texel = &walk->gbuffer->texels[gbuffer_offset(walk->gbuffer, x, y)];
        uint32_t rays = (walk->finds_adjacency && !reuse_adjacency(walk->gbuffer, x, y) ? ADJACENCY_RAYS : 0)
                        + (walk->visitor ? walk->visitor->estimate_rays(walk->visitor->context, x, y) : 0);
        assert(rays <= UINT8_MAX);
        walk->wanted.rows[row] |= (rays > 0) << column;
        if (rays)
            members[count++] =
                (struct group_member){&texel->point, texel->chart, i, texel->index - first, rays, texel->curvature};
    }
    return count;
}

static void visit_tiles(void *context, size_t first, size_t end)
{
    struct tile_walk walk;
    walk_begin(&walk, context);
    float reach = walk.finds_adjacency ? ADJACENCY_REACH : walk.visitor->reach;
    for (size_t i = first; i < end; i++) {
        struct group_member members[TILE_AREA];
        uint32_t count = list_members(&walk, walk_to(&walk, i), members);
        visit_in_groups(walk.gbuffer->occluders, members, count, (struct group_visitor){visit_member, &walk, reach});
    }
    raster_free(&walk.scratch);
}

void gbuffer_visit(const struct gbuffer *gbuffer, struct texel_visitor visitor)
{
    parallel_for(gbuffer->tile_count, TILES_AT_ONCE, visit_tiles, &(struct tile_walk){gbuffer, .visitor = &visitor});
}

struct gbuffer gbuffer_frame(const struct occluders *occluders, const struct layout *layout, uint32_t page,
                             struct texel_box window)
{
    assert(page < layout->page_count);
    struct gbuffer gbuffer = {.occluders = occluders,
                              .layout = layout,
                              .page = page,
                              .first_texel = layout_texels_in_rows(layout, page, 0, 0).first,
                              .left = window.left,
                              .top = window.top,
                              .width = window.right - window.left,
                              .height = window.bottom - window.top};
    gbuffer.tiles = layout_tiles_in(layout, page, window, &gbuffer.tile_count);
    return gbuffer;
}

void gbuffer_create(struct gbuffer *gbuffer, const struct occluders *occluders, const struct layout *layout,
                    uint32_t page, struct texel_box window, const struct texel_validity *validities,
                    const struct texel_visitor *local)
{
    assert(!validities || !local);
    *gbuffer = gbuffer_frame(occluders, layout, page, window);
    if (gbuffer->tile_count <= MOST_KEPT_RASTERS)
        gbuffer->rasters = allocate(gbuffer->tile_count, sizeof *gbuffer->rasters);
    gbuffer->texels = scratch_allocate((size_t)gbuffer->width * gbuffer->height, sizeof *gbuffer->texels);
    gbuffer->adjacency = scratch_allocate((size_t)gbuffer->width * gbuffer->height, sizeof *gbuffer->adjacency);
    parallel_for(gbuffer->tile_count, TILES_AT_ONCE, write_tiles,
                 &(struct tile_walk){gbuffer, .validities = validities});
    parallel_for(gbuffer->tile_count, TILES_AT_ONCE, visit_tiles,
                 &(struct tile_walk){gbuffer, local, .finds_adjacency = true});
}

void gbuffer_free(struct gbuffer *gbuffer)
{
    for (size_t i = 0; gbuffer->rasters && i < gbuffer->tile_count; i++)
        raster_free(&gbuffer->rasters[i]);
    free(gbuffer->rasters);
    free(gbuffer->tiles);
    scratch_free(gbuffer->texels);
    scratch_free(gbuffer->adjacency);
    *gbuffer = (struct gbuffer){0};
}
