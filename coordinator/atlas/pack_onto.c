/* Packs a plan into the free space of pages that are in use. */
#include <string.h>

#include "common/memory.h"
#include "coordinator/atlas/plan.h"

/* A page can never grow, since its UVs run from 0 to 1. So a new one has room for the charts of later edits. */
static const double spare_room = 1.5;

/* Bitmaps are padded to the right and downwards, and lie half the padding to the left of their texels and above them.
 */
static void take_texels(uint8_t *taken, struct page page, struct texel_box texels, int padding)
{
    int left = texels.left - padding / 2, right = texels.right - padding / 2 + padding;
    int top = texels.top - padding / 2, bottom = texels.bottom - padding / 2 + padding;
    int start = left > 0 ? left : 0, end = right < (int)page.width ? right : (int)page.width;
    for (int y = top > 0 ? top : 0; y < bottom && y < (int)page.height; y++)
        memset(taken + (size_t)y * page.width + start, 1, end - start);
}

static void take_tile(uint8_t *taken, struct page page, const struct tile *tile, int padding)
{
    for (int row = 0; row < TILE_SIDE; row++)
        for (uint32_t columns = tile->texels.rows[row]; columns;) {
            int first = __builtin_ctz(columns), end = first + __builtin_ctz(~(columns >> first));
            int x = (int)tile->x, y = (int)tile->y + row;
            take_texels(taken, page, (struct texel_box){x + first, y, x + end, y + 1}, padding);
            columns = columns >> end << end;
        }
}

/* Returns a byte for each of the page's texels, which is 1 where the bitmap of a chart lies. */
static uint8_t *taken_texels(const struct layout *layout, uint32_t page, int padding)
{
    uint8_t *taken = allocate(layout->pages[page].width, layout->pages[page].height);
    for (const struct tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++)
        if (tile->page == page)
            take_tile(taken, layout->pages[page], tile, padding);
    return taken;
}

/* An empty page goes to the first set that has a use for it. Returns how many of its texels were taken before. */
static double fill_page(const struct atlas_plan *plan, const struct used_pages *used, uint32_t page)
{
    struct page size = used->layout->pages[page];
    uint8_t *taken = taken_texels(used->layout, page, (int)plan->options.padding);
    uint32_t owner = used->page_sets[page];
    for (const struct page_set *set = plan->sets; set < plan->sets + plan->set_count; set++) {
        struct pack_position *positions = plan->packing.positions + set->first_bitmap;
        if (owner == NONE || owner == set->number)
            pack_into_page(plan->bitmaps + set->first_bitmap, set->bitmap_count, page, size, taken, positions);
        for (size_t i = 0; i < set->bitmap_count; i++)
            owner = positions[i].page == page ? set->number : owner;
    }
    size_t count = 0;
    for (size_t i = 0; i < (size_t)size.width * size.height; i++)
        count += taken[i];
    free(taken);
    return (double)count;
}

static uint32_t widened(uint32_t length, uint32_t side, uint32_t alignment)
{
    return (uint32_t)min_double(ceil(max_double(spare_room * length, side / 16.0) / alignment) * alignment, side);
}

static void add_pages(struct atlas_plan *plan, const struct page_set *set, uint32_t alignment)
{
    struct pack_position *positions = plan->packing.positions + set->first_bitmap;
    struct chart_bitmap *left = NULL;
    size_t count = 0;
    for (size_t i = 0; i < set->bitmap_count; i++)
        if (positions[i].page == NONE)
            APPEND(left, count, plan->bitmaps[set->first_bitmap + i]);
    if (!count)
        return;
    uint32_t side = plan->options.side;
    struct packing added = pack_tightly(left, count, side, alignment);
    for (size_t i = 0, next = 0; i < set->bitmap_count; i++)
        if (positions[i].page == NONE) {
            positions[i] = added.positions[next++];
            positions[i].page += plan->packing.page_count;
        }
    for (const struct page *page = added.pages; page < added.pages + added.page_count; page++)
        APPEND(plan->packing.pages, plan->packing.page_count,
               (struct page){widened(page->width, side, alignment), widened(page->height, side, alignment)});
    packing_free(&added);
    free(left);
}

double plan_pack_onto(struct atlas_plan *plan, const struct used_pages *used, uint32_t alignment)
{
    struct packing *packing = &plan->packing;
    double taken = 0, area = 0;
    *packing = (struct packing){.positions = allocate(plan->bitmap_count, sizeof *packing->positions)};
    for (size_t i = 0; i < plan->bitmap_count; i++) {
        packing->positions[i].page = NONE;
        taken += plan->bitmaps[i].area;
    }
    for (uint32_t page = 0; page < used->layout->page_count; page++) {
        APPEND(packing->pages, packing->page_count, used->layout->pages[page]);
        taken += fill_page(plan, used, page);
    }
    for (size_t i = 0; i < plan->set_count; i++)
        add_pages(plan, &plan->sets[i], alignment);
    for (size_t i = 0; i < packing->page_count; i++)
        area += (double)packing->pages[i].width * packing->pages[i].height;
    return taken / area;
}
