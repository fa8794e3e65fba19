#include "coordinator/survey/gbuffer.h"

#include <assert.h>

#include "common/memory.h"
#include "common/parallel.h"

/* Neighbours on a page that are farther apart in the scene than this many texels lie on either side of a slit in
 * their chart. */
#define MAX_NEIGHBOUR_DISTANCE 6.0f

struct tile_visit {
    const struct gbuffer *gbuffer;
    struct texel_visitor visitor;
};

static void visit_tiles(void *context, size_t first, size_t end)
{
    const struct tile_visit *visit = context;
    const struct layout *layout = visit->gbuffer->layout;
    struct raster raster = {0};
    for (size_t tile = visit->gbuffer->first_tile + first; tile < visit->gbuffer->first_tile + end; tile++) {
        if (visit->visitor.enter && !visit->visitor.enter(visit->visitor.context, &layout->tiles[tile]))
            continue;
        raster_tile(&raster, layout, tile);
        for (uint32_t i = 0; i < raster.texel_count; i++) {
            const struct texel *texel = &raster.texels[i];
            struct texel_footprint footprint = {texel, raster.fragments + texel->first_fragment,
                                                layout->tiles[tile].first_texel + i,
                                                (size_t)texel->y * visit->gbuffer->width + texel->x};
            visit->visitor.visit(visit->visitor.context, &footprint);
        }
    }
    raster_free(&raster);
}

void gbuffer_visit(const struct gbuffer *gbuffer, struct texel_visitor visitor)
{
    parallel_for(gbuffer->end_tile - gbuffer->first_tile, 4, visit_tiles, &(struct tile_visit){gbuffer, visitor});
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
    for (int y = (int)first; y < (int)end; y++)
        for (int x = 0; x < gbuffer->width; x++) {
            const struct gbuffer_texel *texel = gbuffer_at(gbuffer, x, y);
            for (int axis = 0; texel && axis < 2; axis++)
                gbuffer->adjacency[texel - gbuffer->texels][axis] =
                    find_adjacency(gbuffer->occluders, texel, gbuffer_at(gbuffer, x + !axis, y + axis));
        }
}

void gbuffer_create(struct gbuffer *gbuffer, const struct occluders *occluders, const struct layout *layout,
                    uint32_t page, const struct texel_validity *validities, const struct texel_visitor *first)
{
    assert(page < layout->page_count);
    *gbuffer = (struct gbuffer){.occluders = occluders,
                                .layout = layout,
                                .validities = validities,
                                .width = layout->pages[page].width,
                                .height = layout->pages[page].height};
    for (; gbuffer->end_tile < layout->tile_count && layout->tiles[gbuffer->end_tile].page <= page; gbuffer->end_tile++)
        gbuffer->first_tile += layout->tiles[gbuffer->end_tile].page < page;
    gbuffer->texels = allocate((size_t)gbuffer->width * gbuffer->height, sizeof *gbuffer->texels);
    gbuffer->adjacency = allocate((size_t)gbuffer->width * gbuffer->height, sizeof *gbuffer->adjacency);
    gbuffer_visit(gbuffer, (struct texel_visitor){write_texel, &(struct gbuffer_fill){gbuffer, first}, NULL});
    parallel_for(gbuffer->height, 8, find_adjacency_rows, gbuffer);
}

void gbuffer_free(struct gbuffer *gbuffer)
{
    free(gbuffer->texels);
    free(gbuffer->adjacency);
    *gbuffer = (struct gbuffer){0};
}
