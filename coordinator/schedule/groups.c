/* Every worker waits while the groups are rebuilt, so all the work for each texel runs in parallel. */
#include "coordinator/schedule/groups.h"

#include <assert.h>

#include "common/parallel.h"
#include "coordinator/schedule/work_items.h"

enum { TILES_PER_LIST = 256 };

/* Consecutive unfinished items that belong in the same group and bucket. */
struct item_run {
    struct index_span span;
    uint32_t tier, page, level;
    bool leased;
    uint32_t group; /* set by add_to_group */
};

struct run_list {
    struct item_run *runs; /* owned */
    size_t count;
};

/* There is a list of runs for every TILES_PER_LIST tiles, and a last one for the probes. */
struct group_builder {
    struct work_queue *queue;
    struct run_list *lists;
};

static inline uint32_t tier_of_texel(const struct work_queue *queue, uint32_t texel)
{
    const uint32_t *places = queue->work.priority_order.of_texels;
    return tier_of(places ? places[texel] : 0, view_culling_is_visible(queue->work.culling, texel));
}

/* Returns the texels from `first`, up to at most `end`, that belong in the same group and bucket as `first`. */
static struct index_span matching_span(const struct work_queue *queue, uint32_t first, uint32_t end)
{
    const uint32_t *samples = queue->work.progress->texels.samples;
    uint32_t tier = tier_of_texel(queue, first), next = first + 1;
    while (next < end && tier_of_texel(queue, next) == tier && samples[next] == samples[first]
           && queue->leased[next] == queue->leased[first]
           && !queue->items[next].samples_left == !queue->items[first].samples_left)
        next++;
    return (struct index_span){first, next};
}

static void add_run(const struct work_queue *queue, struct run_list *list, struct index_span span, uint32_t tier,
                    uint32_t page)
{
    if (queue->items[span.first].samples_left)
        APPEND(list->runs, list->count,
               (struct item_run){span, tier, page, whole_samples(samples_of(queue, span.first)),
                                 queue->leased[span.first], 0});
}

static void find_runs(void *context, size_t first, size_t end)
{
    const struct group_builder *builder = context;
    const struct work_queue *queue = builder->queue;
    const struct tile *tiles = queue->work.layout->tiles;
    struct run_list list = {0};
    for (const struct tile *tile = tiles + first; tile < tiles + end; tile++)
        for (uint32_t texel = tile->first_texel, last = texel + tile->texel_count; texel < last;) {
            struct index_span span = matching_span(queue, texel, last);
            uint32_t tier = tier_of_texel(queue, texel);
            add_run(queue, &list, span, tier, tier_is_visible(tier) ? tile->page : 0);
            texel = span.end;
        }
    builder->lists[first / TILES_PER_LIST] = list;
}

/* For each tier, `latest` holds the index of its newest group plus one. Items arrive in page order, so no older
 * group is ever needed. */
static void add_to_group(struct work_queue *queue, uint32_t *latest, struct item_run *run)
{
    assert(run->tier <= tier_of(queue->work.priority_order.last, false));
    enum lease_kind kind = run->span.first < queue->texel_count ? LEASE_TEXELS : LEASE_PROBES;
    if (!latest[run->tier] || queue->groups[latest[run->tier] - 1].page != run->page) {
        APPEND(queue->groups, queue->group_count,
               (struct work_group){.tier = run->tier, .page = run->page, .kind = kind});
        latest[run->tier] = queue->group_count;
    }
    run->group = latest[run->tier] - 1;
    queue->groups[run->group].unfinished += run->span.end - run->span.first;
    if (!run->leased)
        bucket_queue_push(&queue->groups[run->group].waiting, run->level, run->span);
}

static void assign_groups(void *context, size_t first, size_t end)
{
    const struct group_builder *builder = context;
    struct work_item *items = builder->queue->items;
    for (const struct run_list *list = builder->lists + first; list < builder->lists + end; list++) {
        for (size_t i = 0; i < list->count; i++)
            for (struct work_item *item = items + list->runs[i].span.first; item < items + list->runs[i].span.end;
                 item++)
                item->group = list->runs[i].group;
        free(list->runs);
    }
}

static int by_tier_and_page(const void *a, const void *b)
{
    const struct work_group *first = *(struct work_group *const *)a, *second = *(struct work_group *const *)b;
    if (first->tier != second->tier)
        return first->tier < second->tier ? -1 : 1;
    return (first->page > second->page) - (first->page < second->page);
}

static void build_groups(struct work_queue *queue, const struct run_list *lists, size_t count)
{
    uint32_t *latest = allocate(tier_of(queue->work.priority_order.last, false) + 1, sizeof *latest);
    groups_free(queue);
    queue->groups = allocate(0, sizeof *queue->groups);
    queue->group_count = queue->finished_groups = 0;
    for (const struct run_list *list = lists; list < lists + count; list++)
        for (size_t i = 0; i < list->count; i++)
            add_to_group(queue, latest, &list->runs[i]);
    free(latest);

    queue->by_tier = allocate(queue->group_count, sizeof(struct work_group *));
    for (size_t i = 0; i < queue->group_count; i++)
        queue->by_tier[i] = &queue->groups[i];
    qsort(queue->by_tier, queue->group_count, sizeof(struct work_group *), by_tier_and_page);
}

void groups_rebuild(struct work_queue *queue)
{
    size_t tile_count = queue->work.layout->tile_count, count = (tile_count + TILES_PER_LIST - 1) / TILES_PER_LIST + 1;
    struct group_builder builder = {queue, allocate(count, sizeof *builder.lists)};
    parallel_for(tile_count, TILES_PER_LIST, find_runs, &builder);
    for (uint32_t probe = queue->texel_count; probe < queue->item_count; probe++)
        add_run(queue, &builder.lists[count - 1], span_of(probe), tier_of(queue->work.priority_order.of_probes, false),
                NONE);
    build_groups(queue, builder.lists, count);
    parallel_for(count, 2, assign_groups, &builder);
    free(builder.lists);
}

void groups_free(struct work_queue *queue)
{
    for (size_t i = 0; i < queue->group_count; i++)
        bucket_queue_free(&queue->groups[i].waiting);
    free(queue->groups);
    free(queue->by_tier);
}
