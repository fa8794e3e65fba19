/* Every worker waits while the groups are formed, so all that is done for each texel is done on all threads. */
#include "coordinator/schedule/groups.h"

#include "common/parallel.h"
#include "coordinator/schedule/items.h"

enum { TILES_A_LOT = 256 };

/* Unfinished items that wait in the same place. */
struct run {
    struct span span;
    uint32_t tier, page, level;
    bool lent;
    uint32_t group; /* once they are enrolled */
};

struct lot {
    struct run *runs; /* owned */
    size_t count;
};

/* The last lot has the probes. */
struct census {
    struct backlog *backlog;
    struct lot *lots;
};

static inline uint32_t tier_of_texel(const struct backlog *backlog, uint32_t texel)
{
    const uint32_t *places = backlog->work.precedence.of_texels;
    return tier_of(places ? places[texel] : 0, sight_sees(backlog->work.sight, texel));
}

/* The texels from `first` on, short of `end`, that would wait in the same place as it. */
static struct span alike_from(const struct backlog *backlog, uint32_t first, uint32_t end)
{
    const uint32_t *samples = backlog->work.progress->texels.samples;
    uint32_t tier = tier_of_texel(backlog, first), next = first + 1;
    while (next < end && tier_of_texel(backlog, next) == tier && samples[next] == samples[first]
           && backlog->lent[next] == backlog->lent[first]
           && !backlog->items[next].samples_left == !backlog->items[first].samples_left)
        next++;
    return (struct span){first, next};
}

static void add_run(const struct backlog *backlog, struct lot *lot, struct span span, uint32_t tier, uint32_t page)
{
    if (backlog->items[span.first].samples_left)
        APPEND(lot->runs, lot->count,
               (struct run){span, tier, page, whole_samples(samples_of(backlog, span.first)), backlog->lent[span.first],
                            0});
}

static void find_runs(void *context, size_t first, size_t end)
{
    const struct census *census = context;
    const struct backlog *backlog = census->backlog;
    const struct tile *tiles = backlog->work.layout->tiles;
    struct lot lot = {0};
    for (const struct tile *tile = tiles + first; tile < tiles + end; tile++)
        for (uint32_t texel = tile->first_texel, last = texel + tile->texel_count; texel < last;) {
            struct span span = alike_from(backlog, texel, last);
            uint32_t tier = tier_of_texel(backlog, texel);
            add_run(backlog, &lot, span, tier, tier_is_visible(tier) ? tile->page : 0);
            texel = span.end;
        }
    census->lots[first / TILES_A_LOT] = lot;
}

/* `latest` has, for each tier, one more than its newest group. Items come by page, so no older one is ever wanted. */
static void enrol(struct backlog *backlog, uint32_t *latest, struct run *run)
{
    enum lease_kind kind = run->span.first < backlog->texel_count ? LEASE_TEXELS : LEASE_PROBES;
    if (!latest[run->tier] || backlog->groups[latest[run->tier] - 1].page != run->page) {
        APPEND(backlog->groups, backlog->group_count,
               (struct group){.tier = run->tier, .page = run->page, .kind = kind});
        latest[run->tier] = backlog->group_count;
    }
    run->group = latest[run->tier] - 1;
    backlog->groups[run->group].unfinished += run->span.end - run->span.first;
    if (!run->lent)
        ladder_add(&backlog->groups[run->group].waiting, run->level, run->span);
}

static void tell_items(void *context, size_t first, size_t end)
{
    const struct census *census = context;
    struct item *items = census->backlog->items;
    for (const struct lot *lot = census->lots + first; lot < census->lots + end; lot++) {
        for (size_t i = 0; i < lot->count; i++)
            for (struct item *item = items + lot->runs[i].span.first; item < items + lot->runs[i].span.end; item++)
                item->group = lot->runs[i].group;
        free(lot->runs);
    }
}

static int by_tier_and_page(const void *a, const void *b)
{
    const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;
    if (first->tier != second->tier)
        return first->tier < second->tier ? -1 : 1;
    return (first->page > second->page) - (first->page < second->page);
}

static void enrol_all(struct backlog *backlog, const struct lot *lots, size_t count)
{
    uint32_t *latest = allocate(tier_of(backlog->work.precedence.last, false) + 1, sizeof *latest);
    groups_free(backlog);
    backlog->groups = allocate(0, sizeof *backlog->groups);
    backlog->group_count = backlog->finished_groups = 0;
    for (const struct lot *lot = lots; lot < lots + count; lot++)
        for (size_t i = 0; i < lot->count; i++)
            enrol(backlog, latest, &lot->runs[i]);
    free(latest);

    backlog->by_tier = allocate(backlog->group_count, sizeof(struct group *));
    for (size_t i = 0; i < backlog->group_count; i++)
        backlog->by_tier[i] = &backlog->groups[i];
    qsort(backlog->by_tier, backlog->group_count, sizeof(struct group *), by_tier_and_page);
}

void groups_form(struct backlog *backlog)
{
    size_t tile_count = backlog->work.layout->tile_count, count = (tile_count + TILES_A_LOT - 1) / TILES_A_LOT + 1;
    struct census census = {backlog, allocate(count, sizeof *census.lots)};
    parallel_for(tile_count, TILES_A_LOT, find_runs, &census);
    for (uint32_t probe = backlog->texel_count; probe < backlog->item_count; probe++)
        add_run(backlog, &census.lots[count - 1], span_of(probe), tier_of(backlog->work.precedence.of_probes, false),
                NONE);
    enrol_all(backlog, census.lots, count);
    parallel_for(count, 2, tell_items, &census);
    free(census.lots);
}

void groups_free(struct backlog *backlog)
{
    for (size_t i = 0; i < backlog->group_count; i++)
        ladder_free(&backlog->groups[i].waiting);
    free(backlog->groups);
    free(backlog->by_tier);
}
