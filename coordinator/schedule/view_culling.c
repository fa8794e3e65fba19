#include "coordinator/schedule/view_culling.h"

#include <assert.h>
#include <stdatomic.h>
#include <string.h>

#include "common/parallel.h"

/* With leases of this size the steps overlap: one is listed and another merged while a third is traced. */
enum { MOST_CULLED = 1 << 18 };

bool view_culling_set_views(struct view_culling *culling, const struct view *views, size_t view_count,
                            uint32_t texel_count)
{
    if (view_count == culling->view_count
        && (!view_count || !memcmp(views, culling->views, view_count * sizeof *views)))
        return false;
    uint32_t generation = culling->generation + 1;
    view_culling_free(culling);
    *culling = (struct view_culling){.views = duplicate(views, view_count, sizeof *views),
                                     .view_count = view_count,
                                     .generation = generation,
                                     .undecided = view_count ? texel_count : 0};
    if (culling->undecided) {
        culling->levels = allocate(texel_count, sizeof *culling->levels);
        parallel_touch(culling->levels, texel_count * sizeof *culling->levels);
        bucket_queue_push(&culling->waiting, 0, (struct index_span){0, texel_count});
    }
    return true;
}

void view_culling_restrict(struct view_culling *culling, const struct spans *wanted)
{
    uint32_t all = culling->undecided;
    bucket_queue_free(&culling->waiting);
    culling->undecided = 0;
    for (const struct index_span *span = wanted->at; span < wanted->at + wanted->count; span++) {
        bucket_queue_push(&culling->waiting, 0, *span);
        culling->undecided += span->end - span->first;
    }
    culling->is_partial = culling->undecided < all;
}

/* Adds to the task those texels of a span that are still at its level. */
static void list_at_level(const struct view_culling *culling, struct index_span span, struct lease_task *task)
{
    for (uint32_t first = span.first, end; first < span.end; first = end + 1) {
        for (end = culling->requeued ? first : span.end; end < span.end && culling->levels[end] == task->level;)
            end++;
        if (end > first)
            spans_add(&task->items, (struct index_span){first, end});
        task->spec.item_count += end - first;
    }
}

bool view_culling_take(struct view_culling *culling, const struct lease_size *size, struct lease_task *task)
{
    uint32_t wanted = (uint32_t)fmin(
        lease_size_items(size, culling->undecided, &(struct lease_spec){.sample_count = 1}), MOST_CULLED);
    while (culling->waiting.count) {
        uint32_t level = culling->waiting.buckets[0].level, *count = &task->spec.item_count;
        *task = (struct lease_task){TASK_CULL,
                                    {.kind = LEASE_CULLING, .view = culling->views[level]},
                                    .level = level,
                                    .generation = culling->generation,
                                    .fullness = 1};
        struct index_span span;
        while (*count < wanted && (span = bucket_queue_pop(&culling->waiting, level, wanted - *count)).end)
            list_at_level(culling, span, task);
        if (*count)
            return true;
    }
    return false;
}

void view_culling_requeue(struct view_culling *culling, const struct lease_task *task)
{
    if (task->generation != culling->generation)
        return;
    culling->requeued = true;
    FOR_EACH_INDEX (texel, &task->items)
        if (culling->levels[texel] == task->level)
            bucket_queue_push(&culling->waiting, task->level, span_of(texel));
}

struct culling_merge {
    struct view_culling *culling;
    uint32_t level;
    const uint8_t *answer;
    atomic_uint decided;
};

static void merge_texels(void *context, struct index_span texels, size_t place)
{
    struct culling_merge *merge = context;
    struct view_culling *culling = merge->culling;
    const uint8_t *answer = merge->answer + place;
    uint32_t *levels = culling->levels, level = merge->level, decided = 0;
    bool last = level + 1 == culling->view_count;
    for (uint32_t texel = texels.first; texel < texels.end; texel++) {
        bool seen = *answer++;
        if (levels[texel] != level)
            continue;
        levels[texel] = seen ? NONE : level + 1;
        if (seen || last)
            decided++;
        else
            bucket_queue_push(&culling->waiting, level + 1, span_of(texel));
    }
    merge->decided += decided;
}

/* Only the last view pushes nothing onto the queue, so only its answers can be merged in parallel. */
void view_culling_merge(struct view_culling *culling, const struct lease_task *task, const uint8_t *answer)
{
    if (task->generation != culling->generation)
        return;
    assert(task->level < culling->view_count);
    struct culling_merge merge = {culling, task->level, answer, 0};
    size_t grain = task->level + 1 == culling->view_count ? ITEMS_GRAIN : task->spec.item_count;
    spans_parallel_for(&task->items, grain, merge_texels, &merge);
    assert(merge.decided <= culling->undecided);
    culling->undecided -= merge.decided;
}

void view_culling_free(struct view_culling *culling)
{
    free(culling->views);
    free(culling->levels);
    bucket_queue_free(&culling->waiting);
    *culling = (struct view_culling){0};
}
