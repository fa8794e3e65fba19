#include "common/survey/gbuffer.h"

#include <assert.h>

#include "common/memory.h"
#include "common/parallel.h"

/* Neighbours on a page that are farther apart in the scene than this many texels lie on either side of a slit in
 * their chart. */
#define MAX_NEIGHBOUR_DISTANCE 6.0f

enum { MOST_KEPT_RASTERS = 64 };

struct tile_visit {
    const struct gbuffer *gbuffer;
    struct texel_visitor visitor;
};

static struct texel_box window_of(const struct gbuffer *gbuffer)
{
    return (struct texel_box){gbuffer->left, gbuffer->top, gbuffer->left + gbuffer->width,
                              gbuffer->top + gbuffer->height};
}

static void visit_tiles(void *context, size_t first, size_t end)
{
    const struct tile_visit *visit = context;
    const struct gbuffer *gbuffer = visit->gbuffer;
    struct raster scratch = {0};
    for (size_t i = first; i < end; i++) {
        const struct tile *tile = &gbuffer->layout->tiles[gbuffer->tiles[i]];
        if (visit->visitor.enter && !visit->visitor.enter(visit->visitor.context, tile))
            continue;
        struct raster *raster = gbuffer->rasters ? &gbuffer->rasters[i] : &scratch;
        if (raster == &scratch || !raster->texel_count)
            raster_tile_within(raster, gbuffer->layout, gbuffer->tiles[i], window_of(gbuffer));
        for (uint32_t k = 0; k < raster->texel_count; k++) {
            const struct texel *texel = &raster->texels[k];
            struct texel_footprint footprint = {texel, raster->fragments + texel->first_fragment,
                                                tile->first_texel
                                                    - gbuffer->layout->tiles[gbuffer->tiles[0]].first_texel + k,
                                                gbuffer_offset(gbuffer, (int)texel->x, (int)texel->y)};
            visit->visitor.visit(visit->visitor.context, &footprint);
        }
    }
    raster_free(&scratch);
}

void gbuffer_visit(const struct gbuffer *gbuffer, struct texel_visitor visitor)
{
    parallel_for(gbuffer->tile_count, 4, visit_tiles, &(struct tile_visit){gbuffer, visitor});
}

struct gbuffer_fill {
    struct gbuffer *gbuffer;
    const struct texel_visitor *first;
};

static void write_texel(void *context, const struct texel_footprint *footprint)
{
    const struct gbuffer_fill *fill = context;
    const struct occluders *occluders = fill->gbuffer->occluders;
    struct texel_point point = footprint_centre(occluders, footprint);
    const struct texel_validity *validities = fill->gbuffer->validities;
    if (validities && validities[footprint->index].sites) {
        struct texel_point sites[SITE_COUNT];
        footprint_sites(occluders, footprint, point.size, sites);
        point = sites[central_site(sites, validities[footprint->index].sites)];
    }
    fill->gbuffer->texels[footprint->at] =
        (struct gbuffer_texel){point, footprint->index, footprint->texel->chart, footprint->texel->coverage};
    if (fill->first)
        fill->first->visit(fill->first->context, footprint);
}

static enum adjacency find_adjacency(const struct occluders *occluders, const struct gbuffer_texel *a,
                                     const struct gbuffer_texel *b)
{
    if (!b || a->chart != b->chart || dot3(a->point.normal, b->point.normal) <= -0.5f
        || !(length3(minus(a->point.position, b->point.position))
             < MAX_NEIGHBOUR_DISTANCE * greater(a->point.size, b->point.size)))
        return ADJACENCY_NONE;
    return occluders_block(occluders, occluders_ray_between(occluders, &a->point, &b->point)) ? ADJACENCY_BLOCKED
                                                                                              : ADJACENCY_OPEN;
}

static void find_adjacency_rows(void *context, size_t first, size_t end)
{
    struct gbuffer *gbuffer = context;
    for (int y = gbuffer->top + (int)first; y < gbuffer->top + (int)end; y++)
        for (int x = gbuffer->left; x < gbuffer->left + gbuffer->width; x++) {
            const struct gbuffer_texel *texel = gbuffer_at(gbuffer, x, y);
            for (int axis = 0; texel && axis < 2; axis++)
                gbuffer->adjacency[texel - gbuffer->texels][axis] =
                    find_adjacency(gbuffer->occluders, texel, gbuffer_at(gbuffer, x + !axis, y + axis));
        }
}

void gbuffer_create(struct gbuffer *gbuffer, const struct occluders *occluders, const struct layout *layout,
                    uint32_t page, struct texel_box window, const struct texel_validity *validities,
                    const struct texel_visitor *first)
{
    assert(page < layout->page_count);
    *gbuffer = (struct gbuffer){.occluders = occluders,
                                .layout = layout,
                                .validities = validities,
                                .page = page,
                                .left = window.left,
                                .top = window.top,
                                .width = window.right - window.left,
                                .height = window.bottom - window.top};
    gbuffer->tiles = layout_tiles_in(layout, page, window, &gbuffer->tile_count);
    if (gbuffer->tile_count <= MOST_KEPT_RASTERS)
        gbuffer->rasters = allocate(gbuffer->tile_count, sizeof *gbuffer->rasters);
    gbuffer->texels = allocate((size_t)gbuffer->width * gbuffer->height, sizeof *gbuffer->texels);
    gbuffer->adjacency = allocate((size_t)gbuffer->width * gbuffer->height, sizeof *gbuffer->adjacency);
    gbuffer_visit(gbuffer, (struct texel_visitor){write_texel, &(struct gbuffer_fill){gbuffer, first}, NULL});
    parallel_for(gbuffer->height, 8, find_adjacency_rows, gbuffer);
}

void gbuffer_free(struct gbuffer *gbuffer)
{
    for (size_t i = 0; gbuffer->rasters && i < gbuffer->tile_count; i++)
        raster_free(&gbuffer->rasters[i]);
    free(gbuffer->rasters);
    free(gbuffer->tiles);
    free(gbuffer->texels);
    free(gbuffer->adjacency);
    *gbuffer = (struct gbuffer){0};
}
