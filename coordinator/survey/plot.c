#include "coordinator/survey/plot.h"

#include "common/memory.h"
#include "common/parallel.h"

/* Neighbours on a page that are farther apart than this many texels lie either side of a slit in their chart. */
#define NEIGHBOUR_REACH 6.0f

struct tour {
    const struct plot *plot;
    struct visitor visitor;
};

static void visit_tiles(void *context, size_t first, size_t end)
{
    const struct tour *tour = context;
    const struct layout *layout = tour->plot->layout;
    struct raster raster = {0};
    for (size_t tile = tour->plot->first_tile + first; tile < tour->plot->first_tile + end; tile++) {
        if (tour->visitor.enter && !tour->visitor.enter(tour->visitor.context, &layout->tiles[tile]))
            continue;
        raster_tile(&raster, layout, tile);
        for (uint32_t i = 0; i < raster.texel_count; i++) {
            const struct texel *texel = &raster.texels[i];
            struct parcel parcel = {texel, raster.fragments + texel->first_fragment,
                                    layout->tiles[tile].first_texel + i,
                                    (size_t)texel->y * tour->plot->width + texel->x};
            tour->visitor.visit(tour->visitor.context, &parcel);
        }
    }
    raster_free(&raster);
}

void plot_visit(const struct plot *plot, struct visitor visitor)
{
    parallel_for(plot->end_tile - plot->first_tile, 4, visit_tiles, &(struct tour){plot, visitor});
}

struct anchoring {
    struct plot *plot;
    const struct visitor *first;
};

static void drop_anchor(void *context, const struct parcel *parcel)
{
    const struct anchoring *anchoring = context;
    const struct ground *ground = anchoring->plot->ground;
    struct stand stand = parcel_middle(ground, parcel);
    const struct texel_validity *validities = anchoring->plot->validities;
    if (validities && validities[parcel->index].sites) {
        struct stand sites[SITE_COUNT];
        parcel_sites(ground, parcel, stand.size, sites);
        stand = sites[central_site(sites, validities[parcel->index].sites)];
    }
    anchoring->plot->anchors[parcel->at] =
        (struct anchor){stand, parcel->index, parcel->texel->chart, parcel->texel->coverage};
    if (anchoring->first)
        anchoring->first->visit(anchoring->first->context, parcel);
}

static enum bond find_bond(const struct ground *ground, const struct anchor *a, const struct anchor *b)
{
    if (!b || a->chart != b->chart || dot3(a->stand.normal, b->stand.normal) <= -0.5f
        || !(length3(minus(a->stand.position, b->stand.position))
             < NEIGHBOUR_REACH * greater(a->stand.size, b->stand.size)))
        return BOND_NONE;
    return ground_stops(ground, ground_path(ground, &a->stand, &b->stand)) ? BOND_WALLED : BOND_OPEN;
}

static void bond_rows(void *context, size_t first, size_t end)
{
    struct plot *plot = context;
    for (int y = (int)first; y < (int)end; y++)
        for (int x = 0; x < plot->width; x++) {
            const struct anchor *anchor = plot_anchor(plot, x, y);
            for (int axis = 0; anchor && axis < 2; axis++)
                plot->bonds[anchor - plot->anchors][axis] =
                    find_bond(plot->ground, anchor, plot_anchor(plot, x + !axis, y + axis));
        }
}

void plot_create(struct plot *plot, const struct ground *ground, const struct layout *layout, uint32_t page,
                 const struct texel_validity *validities, const struct visitor *first)
{
    *plot = (struct plot){.ground = ground,
                          .layout = layout,
                          .validities = validities,
                          .width = layout->pages[page].width,
                          .height = layout->pages[page].height};
    for (; plot->end_tile < layout->tile_count && layout->tiles[plot->end_tile].page <= page; plot->end_tile++)
        plot->first_tile += layout->tiles[plot->end_tile].page < page;
    plot->anchors = allocate((size_t)plot->width * plot->height, sizeof *plot->anchors);
    plot->bonds = allocate((size_t)plot->width * plot->height, sizeof *plot->bonds);
    plot_visit(plot, (struct visitor){drop_anchor, &(struct anchoring){plot, first}, NULL});
    parallel_for(plot->height, 8, bond_rows, plot);
}

void plot_free(struct plot *plot)
{
    free(plot->anchors);
    free(plot->bonds);
    *plot = (struct plot){0};
}
