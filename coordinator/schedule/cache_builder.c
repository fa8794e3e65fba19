#include "coordinator/schedule/cache_builder.h"

#include <assert.h>
#include <stdatomic.h>

#include "common/light_cache.h"
#include "common/parallel.h"
#include "kernels/random.h"

enum { TILES_PER_LIST = 256, SQUARE_AREA = CELL_SQUARE * CELL_SQUARE };

static uint32_t *open_entries(const struct cache_builder *builder)
{
    return builder->progress->entries[builder->progress->frozen];
}

static uint32_t *entry_of_place(const struct cache_builder *builder, const struct cache_cell *cell, unsigned place)
{
    return open_entries(builder) + cell->first_entry + place / CELL_SQUARE / 2 * cell->columns
           + place % CELL_SQUARE / 2;
}

static bool has_light(const struct cache_builder *builder, const struct cache_cell *cell)
{
    return *entry_of_place(builder, cell, __builtin_ctz(cell->places)) >> ENTRY_PIXELS_SHIFT;
}

struct cell_list {
    struct cache_cell *cells; /* owned */
    size_t count;
};

struct cell_search {
    const struct cache_builder *builder;
    const uint32_t *page_starts;
    struct cell_list *lists; /* one for every TILES_PER_LIST tiles */
};

/* The texels of one aligned square. */
struct square_texels {
    uint32_t texels[SQUARE_AREA];
    unsigned cells[MOST_SQUARE_CELLS + 1], candidates; /* sets of places; cell 0 has those that are not cached */
};

/* The anchor is a random candidate, so its light is an unbiased estimate of the cell's mean. */
static void add_cell(const struct cell_search *search, const struct square_texels *square, struct cache_cell cell,
                     struct cell_list *list)
{
    unsigned candidates = cell.places & square->candidates;
    if (!candidates || has_light(search->builder, &cell))
        return;
    uint32_t random = hash_pair(search->builder->progress->frozen, square->texels[__builtin_ctz(candidates)]);
    for (uint32_t skipped = random % __builtin_popcount(candidates); skipped; skipped--)
        candidates &= candidates - 1;
    cell.anchor = square->texels[__builtin_ctz(candidates)];
    APPEND(list->cells, list->count, cell);
}

/* `frame` has the square's place among the entries. A quad goes to one cell alone, whatever an archive's flags say. */
static void list_square(const struct cell_search *search, const struct square_texels *square, struct cache_cell frame,
                        struct cell_list *list)
{
    bool by_quads = cache_phase(search->builder->progress->frozen).cell_side < CELL_SQUARE;
    unsigned taken = 0;
    for (unsigned cell = 1; cell <= MOST_SQUARE_CELLS; cell++) {
        unsigned places = square->cells[cell] & ~taken;
        for (unsigned quad = 0; places && quad < 4; quad++) {
            taken |= places & quad_places(quad) ? quad_places(quad) : 0;
            frame.places = by_quads ? places & quad_places(quad) : quad ? 0 : places;
            add_cell(search, square, frame, list);
        }
    }
}

static void list_tile(const struct cell_search *search, const struct tile *tile, struct cell_list *list)
{
    enum { ACROSS = TILE_SIDE / CELL_SQUARE };
    const struct texel_validity *validities = survey_cache_cells(search->builder->survey);
    uint32_t texel = tile->first_texel, columns = quads_along(search->builder->layout->pages[tile->page].width);
    for (uint32_t top = 0; top < TILE_SIDE; top += CELL_SQUARE) {
        struct square_texels squares[ACROSS] = {0};
        for (uint32_t y = 0; y < CELL_SQUARE; y++)
            for (unsigned left = tile->texels.rows[top + y]; left; left &= left - 1, texel++) {
                unsigned x = __builtin_ctz(left), place = y * CELL_SQUARE + x % CELL_SQUARE;
                struct square_texels *square = &squares[x / CELL_SQUARE];
                square->texels[place] = texel;
                square->cells[validities[texel].flags >> VALIDITY_CELL_SHIFT] |= 1u << place;
                square->candidates |= validities[texel].flags & VALIDITY_CANDIDATE ? 1u << place : 0;
            }
        uint32_t first = search->page_starts[tile->page] + (tile->y + top) / 2 * columns + tile->x / 2;
        for (uint32_t i = 0; i < ACROSS; i++)
            list_square(search, &squares[i],
                        (struct cache_cell){.first_entry = first + i * CELL_SQUARE / 2, .columns = columns}, list);
    }
}

static void list_tiles(void *context, size_t first, size_t end)
{
    const struct cell_search *search = context;
    for (size_t tile = first; tile < end; tile++)
        list_tile(search, &search->builder->layout->tiles[tile], &search->lists[tile / TILES_PER_LIST]);
}

static void freeze_phase(struct cache_builder *builder)
{
    cache_builder_free(builder);
    builder->progress->frozen++;
}

static void begin_phase(struct cache_builder *builder)
{
    struct cache_progress *progress = builder->progress;
    size_t list_count = builder->layout->tile_count / TILES_PER_LIST + 1, count = 0;
    uint32_t *page_starts = cache_page_starts(builder->layout);
    progress->phase_size = page_starts[builder->layout->page_count];
    if (!open_entries(builder))
        progress->entries[progress->frozen] = allocate(progress->phase_size, sizeof(uint32_t));
    struct cell_search search = {builder, page_starts, allocate(list_count, sizeof *search.lists)};
    if (progress->frozen || builder->ample_bounces)
        parallel_for(builder->layout->tile_count, TILES_PER_LIST, list_tiles, &search);
    for (size_t i = 0; i < list_count; i++)
        count += search.lists[i].count;
    builder->cells = reallocate(NULL, count, sizeof *builder->cells);
    for (const struct cell_list *list = search.lists; list < search.lists + list_count; list++) {
        for (size_t i = 0; i < list->count; i++)
            builder->cells[builder->unanswered++] = list->cells[i];
        free(list->cells);
    }
    free(search.lists);
    free(page_starts);
    if (count)
        bucket_queue_push(&builder->waiting, 0, (struct index_span){0, count});
    else
        freeze_phase(builder);
}

uint32_t cache_builder_sample_limit(const struct cache_builder *builder)
{
    return builder->delivered < CACHE_PHASES ? cache_phase(builder->delivered).first_reader : NONE;
}

bool cache_builder_take(struct cache_builder *builder, const struct lease_size *size, struct lease_task *task)
{
    uint32_t phase = builder->progress->frozen;
    if (!survey_cache_cells(builder->survey) || builder->delivered < phase)
        return false;
    assert(phase < CACHE_PHASES);
    if (!builder->unanswered)
        begin_phase(builder);
    *task = (struct lease_task){TASK_CACHE,
                                {.kind = LEASE_TEXELS,
                                 .first_sample = first_anchor_sample(phase),
                                 .sample_count = cache_phase(phase).cell_samples},
                                .level = phase};
    uint32_t wanted = lease_size_items(size, builder->unanswered, &task->spec), *count = &task->spec.item_count;
    struct index_span span;
    while (*count < wanted && (span = bucket_queue_pop(&builder->waiting, 0, wanted - *count)).end)
        for (uint32_t cell = span.first; cell < span.end; cell++)
            if (!has_light(builder, &builder->cells[cell])) {
                spans_add(&task->items, span_of(cell));
                ++*count;
            }
    task->fullness = (float)*count / (float)wanted;
    return *count > 0;
}

void cache_builder_list_items(const struct cache_builder *builder, const struct lease_task *task,
                              struct lease_item *items)
{
    FOR_EACH_INDEX (cell, &task->items)
        *items++ = (struct lease_item){.index = builder->cells[cell].anchor};
}

void cache_builder_requeue(struct cache_builder *builder, const struct lease_task *task)
{
    for (size_t i = 0; task->level == builder->progress->frozen && i < task->items.count; i++)
        bucket_queue_push(&builder->waiting, 0, task->items.at[i]);
}

struct cache_merge {
    const struct cache_builder *builder;
    const vec4 *rows;
    uint32_t term_count, samples;
    atomic_uint merged;
};

static void merge_cells(void *context, struct index_span cells, size_t row)
{
    struct cache_merge *merge = context;
    uint32_t merged = 0;
    for (uint32_t i = cells.first; i < cells.end; i++, row++) {
        const struct cache_cell *cell = &merge->builder->cells[i];
        if (has_light(merge->builder, cell))
            continue;
        vec3 sum = xyz(merge->rows[row * merge->term_count + TERM_BOUNCED]);
        uint32_t entry = cache_entry_of(scaled(sum, 1 / (float)merge->samples), hash(cell->anchor));
        for (unsigned left = cell->places; left; left &= left - 1) {
            unsigned place = __builtin_ctz(left);
            *entry_of_place(merge->builder, cell, place) |=
                entry | entry_pixel(place % CELL_SQUARE, place / CELL_SQUARE);
        }
        merged++;
    }
    merge->merged += merged;
}

uint32_t cache_builder_merge(struct cache_builder *builder, const struct lease_task *task, const vec4 *rows,
                             uint32_t term_count)
{
    if (task->level != builder->progress->frozen)
        return 0;
    struct cache_merge merge = {builder, rows, term_count, task->spec.sample_count, 0};
    spans_parallel_for(&task->items, SUMS_GRAIN, merge_cells, &merge);
    assert(merge.merged <= builder->unanswered);
    builder->unanswered -= merge.merged;
    builder->progress->merged_cells += merge.merged;
    if (!builder->unanswered)
        freeze_phase(builder);
    return merge.merged;
}

void cache_builder_free(struct cache_builder *builder)
{
    free(builder->cells);
    builder->cells = NULL;
    bucket_queue_free(&builder->waiting);
}
