#include "common/finish/subset.h"

#include "common/finish/fill.h"
#include "common/finish/planes.h"
#include "common/parallel.h"
#include "common/scratch.h"

enum { TILES_AT_ONCE = 32, ROWS_AT_ONCE = 8 };

struct gbuffer_copy {
    const struct gbuffer *whole, *part;
};

static void copy_texels(void *context, size_t first, size_t end)
{
    const struct gbuffer_copy *copy = context;
    const struct gbuffer *part = copy->part;
    for (size_t i = first; i < end; i++)
        FOR_EACH_TEXEL (at, &part->layout->tiles[part->tiles[i]]) {
            size_t pixel = gbuffer_offset(part, (int)at.x, (int)at.y);
            part->texels[pixel] = copy->whole->texels[pixel];
            part->texels[pixel].index = at.texel - part->first_texel;
        }
}

static void copy_adjacency(void *context, size_t first, size_t end)
{
    const struct gbuffer_copy *copy = context;
    const struct gbuffer *part = copy->part;
    for (size_t i = first; i < end; i++)
        FOR_EACH_TEXEL (at, &part->layout->tiles[part->tiles[i]]) {
            size_t pixel = gbuffer_offset(part, (int)at.x, (int)at.y);
            for (int axis = 0; axis < 2; axis++)
                if (gbuffer_at(part, (int)at.x + !axis, (int)at.y + axis))
                    part->adjacency[pixel][axis] = copy->whole->adjacency[pixel][axis];
        }
}

struct gbuffer subset_gbuffer(const struct gbuffer *whole, const struct occluders *occluders,
                              const struct layout *subset)
{
    struct gbuffer part =
        gbuffer_frame(occluders, subset, whole->page, (struct texel_box){0, 0, whole->width, whole->height});
    part.texels = scratch_allocate((size_t)part.width * part.height, sizeof *part.texels);
    part.adjacency = scratch_allocate((size_t)part.width * part.height, sizeof *part.adjacency);
    parallel_for(part.tile_count, TILES_AT_ONCE, copy_texels, &(struct gbuffer_copy){whole, &part});
    parallel_for(part.tile_count, TILES_AT_ONCE, copy_adjacency, &(struct gbuffer_copy){whole, &part});
    return part;
}

enum { PRESENT = 1, ABSENT = 2 };

struct blackening {
    const struct layout *whole;
    const struct lightmap *map;
    uint32_t *owners;
    uint32_t *tiles; /* the indices of the page's */
    uint8_t *kinds;  /* PRESENT, ABSENT or 0 for each pixel, with a border of one pixel round the page */
};

static uint8_t *kind_at(const struct blackening *work, size_t x, size_t y)
{
    return work->kinds + (y + 1) * (work->map->width + 2) + x + 1;
}

static void mark_kinds(void *context, size_t first, size_t end)
{
    const struct blackening *work = context;
    for (size_t i = first; i < end; i++)
        FOR_EACH_TEXEL (at, &work->whole->tiles[work->tiles[i]])
            *kind_at(work, at.x, at.y) =
                work->map->states[(size_t)at.y * work->map->width + at.x] == TEXEL_EMPTY ? ABSENT : PRESENT;
}

/* Blackens each absent texel, and the pixels round it that no other texel needs for bilinear filtering. */
static void blacken_rows(void *context, size_t first, size_t end)
{
    const struct blackening *work = context;
    struct planes planes = lightmap_planes(work->map);
    ptrdiff_t stride = (ptrdiff_t)work->map->width + 2;
    for (size_t y = first; y < end; y++)
        for (size_t x = 0, pixel = y * work->map->width; x < work->map->width; x++, pixel++) {
            const uint8_t *kind = kind_at(work, x, y);
            unsigned around = 0;
            for (ptrdiff_t row = -stride; row <= stride; row += stride)
                around |= kind[row - 1] | kind[row] | kind[row + 1];
            bool is_filled = work->owners[pixel] != UNFILLED;
            if (!(around & ABSENT) || (*kind != ABSENT && is_filled && around & PRESENT))
                continue;
            if (is_filled)
                planes_clear(&planes, pixel);
            work->owners[pixel] = UNOWNED;
        }
}

void subset_blacken_absent(const struct layout *whole, uint32_t page, const struct lightmap *map, uint32_t *owners)
{
    size_t tile_count;
    struct blackening work = {
        whole, map, .kinds = allocate((size_t)map->width + 2, (size_t)map->height + 2),
        .tiles =
            layout_tiles_in(whole, page, (struct texel_box){0, 0, (int)map->width, (int)map->height}, &tile_count)};
    work.owners = owners;
    parallel_for(tile_count, TILES_AT_ONCE, mark_kinds, &work);
    parallel_for(map->height, ROWS_AT_ONCE, blacken_rows, &work);
    free(work.tiles);
    free(work.kinds);
}
