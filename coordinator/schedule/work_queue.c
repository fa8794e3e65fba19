#include "coordinator/schedule/work_queue.h"

#include <assert.h>
#include <string.h>

#include "common/parallel.h"
#include "coordinator/schedule/groups.h"
#include "coordinator/schedule/work_items.h"

static inline struct texel_validity known_validity(const struct work_queue *queue, uint32_t texel)
{
    return texel < queue->surveyed ? queue->work.survey->validities[texel] : (struct texel_validity){0};
}

static inline uint32_t samples_left(const struct work_queue *queue, uint32_t item)
{
    const struct survey *survey = queue->work.survey;
    struct sums_entry entry = entry_of(queue, item);
    bool buried = item < queue->texel_count ? known_validity(queue, item).flags & VALIDITY_BURIED
                                            : !survey->valid_probes[entry.index];
    uint32_t left = stopping_samples_left(&queue->stopping, entry.sums, entry.index, buried);
    if (!queue->work.halvings || item >= queue->texel_count)
        return left;
    uint32_t limit = samples_after_halvings(queue->work.samples, queue->work.halvings[item]);
    uint32_t room = limit > entry.sums->samples[item] ? limit - entry.sums->samples[item] : 0;
    return left < room ? left : room;
}

bool workload_is_done(const struct workload *work)
{
    const struct progress *progress = work->progress;
    const struct work_queue queue = {*work,
                                     stopping_rule_create(work->samples, work->target_error, progress->bright_path),
                                     .texel_count = progress->texels.count, .surveyed = progress->texels.count};
    for (uint32_t item = 0; item < progress->texels.count + progress->probes.count; item++)
        if (samples_left(&queue, item))
            return false;
    return true;
}

static uint32_t least_sample_limit(const struct workload *work)
{
    uint8_t most = 0;
    for (uint32_t i = 0; work->halvings && i < work->layout->texel_count; i++)
        most = work->halvings[i] > most ? work->halvings[i] : most;
    return samples_after_halvings(work->samples, most);
}

/* Records a new estimate for an unfinished item, and returns whether it is still unfinished. */
static inline bool set_samples_left(struct work_queue *queue, uint32_t index, uint32_t left)
{
    struct work_item *item = &queue->items[index];
    assert(item->samples_left > 0 && queue->groups[item->group].unfinished > 0);
    queue->paths_left -= item->samples_left;
    item->samples_left = left;
    queue->paths_left += item->samples_left;
    if (item->samples_left)
        return true;
    queue->groups[item->group].unfinished--;
    queue->work.progress->complete = --queue->unfinished == 0;
    return false;
}

static inline void enqueue(struct work_queue *queue, uint32_t index)
{
    queue->leased[index] = false;
    bucket_queue_push(&queue->groups[queue->items[index].group].waiting, whole_samples(samples_of(queue, index)),
                      span_of(index));
}

/* Items that reached min_samples before the calibration pass came back could not stop until now, so they are checked
 * again. */
static void merge_calibration(struct work_queue *queue, const vec4 *rows, uint32_t row_count)
{
    struct progress *progress = queue->work.progress;
    if (!awaits_calibration(queue))
        return;
    progress->bright_path = stopping_bright_path(rows, row_count, progress->texels.term_count, queue->work.daylight);
    queue->stopping.bright_path = progress->bright_path;
    for (uint32_t item = 0; progress->paths && item < queue->item_count; item++)
        if (samples_of(queue, item) >= queue->stopping.min_samples && queue->items[item].samples_left)
            set_samples_left(queue, item, samples_left(queue, item));
}

static void estimate_samples_left(void *context, size_t first, size_t end)
{
    struct work_queue *queue = context;
    for (size_t item = first; item < end; item++)
        queue->items[item].samples_left = samples_left(queue, item);
}

/* After an update few texels are left, and culling all would take as long as tracing those. */
static void cull_unfinished_texels(const struct work_queue *queue)
{
    struct spans unfinished = {0};
    for (uint32_t texel = 0; texel < queue->texel_count; texel++)
        if (queue->items[texel].samples_left)
            spans_add(&unfinished, span_of(texel));
    view_culling_restrict(queue->work.culling, &unfinished);
    free(unfinished.at);
}

void work_queue_create(struct work_queue *queue, const struct workload *work, const struct view *views,
                       size_t view_count)
{
    struct progress *progress = work->progress;
    assert(progress->texels.count == work->layout->texel_count);
    uint32_t count = progress->texels.count + progress->probes.count;
    *queue =
        (struct work_queue){.work = *work,
                            .stopping = stopping_rule_create(work->samples, work->target_error, progress->bright_path),
                            .items = allocate(count, sizeof *queue->items),
                            .leased = allocate(count, sizeof *queue->leased),
                            .texel_count = progress->texels.count,
                            .item_count = count,
                            .surveyed = progress->texels.count - work->survey->pending,
                            .cache = {&progress->cache, work->layout, work->survey, work->ample_bounces,
                                      .delivered = progress->texels.cached ? 0 : CACHE_PHASES},
                            .least_limit = least_sample_limit(work),
                            .merges = 1,
                            .stamps = allocate(count / TILE_AREA + 1, sizeof *queue->stamps)};
    queue->stopping.direct_only = work->direct_only;
    queue->stopping.cached = progress->texels.cached;
    sums_reserve(&progress->texels);
    parallel_touch(queue->leased, count * sizeof *queue->leased);
    memset(queue->leased + queue->surveyed, true, queue->texel_count - queue->surveyed);
    parallel_for(count, 1 << 16, estimate_samples_left, queue);
    for (const struct work_item *item = queue->items; item < queue->items + count; item++) {
        queue->paths_left += item->samples_left;
        queue->unfinished += item->samples_left > 0;
    }
    progress->complete = queue->unfinished == 0;
    if (view_culling_set_views(work->culling, views, view_count, queue->texel_count) && view_count
        && queue->unfinished < count)
        cull_unfinished_texels(queue);
    groups_rebuild(queue);
    if (!queue->texel_count)
        merge_calibration(queue, progress->texels.whole, 0);
}

void work_queue_free(struct work_queue *queue)
{
    groups_free(queue);
    cache_builder_free(&queue->cache);
    /* The answers that a culling waits for will never arrive, and a later run may want the texels that it left out. */
    if (queue->work.culling && (queue->work.culling->undecided || queue->work.culling->is_partial))
        view_culling_free(queue->work.culling);
    free(queue->work.priority_order.of_texels);
    free(queue->items);
    free(queue->leased);
    free(queue->stamps);
    *queue = (struct work_queue){0};
}

bool work_queue_follow_survey(struct work_queue *queue)
{
    for (uint32_t end = queue->texel_count - queue->work.survey->pending; queue->surveyed < end; queue->surveyed++) {
        assert(!samples_of(queue, queue->surveyed));
        enqueue(queue, queue->surveyed);
    }
    return !awaits_survey(queue);
}

void work_queue_set_views(struct work_queue *queue, const struct view *views, size_t count)
{
    if (view_culling_set_views(queue->work.culling, views, count, queue->texel_count)
        && !queue->work.culling->undecided)
        groups_rebuild(queue);
}

struct lease_item_writer {
    const struct work_queue *queue;
    const struct lease_task *task;
    struct lease_item *list;
    size_t row_size; /* of the sums that follow it */
};

/* The calibration ignores the survey, so that its result does not depend on how far that has come. */
static void list_items(void *context, struct index_span items, size_t place)
{
    const struct lease_item_writer *listing = context;
    bool calibrates = listing->task->purpose == TASK_CALIBRATE;
    uint32_t texel_count = listing->queue->texel_count;
    struct lease_item *next = listing->list + place;
    for (uint32_t item = items.first; item < items.end; item++)
        *next++ = item < texel_count ? lease_item_of_texel(item, calibrates ? (struct texel_validity){0}
                                                                            : known_validity(listing->queue, item))
                                     : (struct lease_item){.index = item - texel_count};
}

/* Lists texels that already have samples, with their light subsampling or, for a multi-pass lease, their sums. */
static void list_sampled_texels(void *context, struct index_span texels, size_t place)
{
    const struct lease_item_writer *listing = context;
    const struct work_queue *queue = listing->queue;
    const struct lease_spec *spec = &listing->task->spec;
    const struct sums *sums = &queue->work.progress->texels;
    char *rows = (char *)(listing->list + spec->item_count);
    for (uint32_t texel = texels.first; texel < texels.end; texel++, place++) {
        listing->list[place] = lease_item_of_texel(texel, queue->work.survey->validities[texel]);
        if (!spec->multipass_end)
            listing->list[place].light_halvings = stopping_light_subsampling(&queue->stopping, sums, texel);
        if (listing->row_size)
            memcpy(rows + place * listing->row_size, &sums->whole[(size_t)texel * sums->term_count], listing->row_size);
    }
}

struct lease_item *work_queue_list_items(const struct work_queue *queue, const struct lease_task *task)
{
    const struct sums *sums = &queue->work.progress->texels;
    size_t row_size = lease_carries_sums(&task->spec) ? sums->term_count * sizeof *sums->whole : 0;
    struct lease_item *list = reallocate(NULL, task->spec.item_count, sizeof *list + row_size);
    struct lease_item_writer listing = {queue, task, list, row_size};
    if (task->purpose == TASK_CACHE)
        cache_builder_list_items(&queue->cache, task, list);
    else if (task->spec.kind == LEASE_TEXELS && task->purpose == TASK_TRACE && task->level)
        spans_parallel_for(&task->items, SUMS_GRAIN, list_sampled_texels, &listing);
    else
        spans_parallel_for(&task->items, ITEMS_GRAIN, list_items, &listing);
    return list;
}

void work_queue_requeue(struct work_queue *queue, const struct lease_task *task)
{
    if (task->purpose == TASK_CALIBRATE)
        queue->calibration_leased = false;
    else if (task->purpose == TASK_CULL)
        view_culling_requeue(queue->work.culling, task);
    else if (task->purpose == TASK_CACHE)
        cache_builder_requeue(&queue->cache, task);
    else
        FOR_EACH_INDEX (item, &task->items)
            if (is_at_level(queue, item, task->level))
                enqueue(queue, item);
}

/* The result of merging one item of an answer. */
struct merged_item {
    uint32_t item;
    uint32_t gained, samples_left; /* it gains no samples if another answer came first */
};

struct answer_merge {
    const struct work_queue *queue;
    const struct lease_task *task;
    const vec4 *rows;
    const struct texel_outcome *outcomes; /* NULL unless the lease is multi-pass */
    struct merged_item *results;
};

static void merge_rows(void *context, size_t first, size_t end)
{
    const struct answer_merge *merge = context;
    const struct work_queue *queue = merge->queue;
    for (size_t i = first; i < end; i++) {
        struct merged_item *result = &merge->results[i];
        if (!is_at_level(queue, result->item, merge->task->level))
            continue;
        struct sums_entry entry = entry_of(queue, result->item);
        const vec4 *row = merge->rows + i * entry.sums->term_count;
        uint32_t before = entry.sums->samples[entry.index];
        if (merge->outcomes)
            sums_set(entry.sums, entry.index, row, merge->outcomes[i].samples);
        else
            sums_add(entry.sums, entry.index, row, lease_end(&merge->task->spec));
        result->gained = entry.sums->samples[entry.index] - before;
        result->samples_left = merge->outcomes ? merge->outcomes[i].samples_left : samples_left(queue, result->item);
    }
}

static struct merged_paths merge_samples(struct work_queue *queue, const struct lease_task *task, const vec4 *rows)
{
    assert(task->items.count > 0);
    const struct lease_spec *spec = &task->spec;
    struct sums *sums = entry_of(queue, task->items.at->first).sums;
    const void *outcomes = spec->multipass_end ? rows + (size_t)spec->item_count * sums->term_count : NULL;
    struct merged_item *results = reallocate(NULL, spec->item_count, sizeof *results), *next = results;
    FOR_EACH_INDEX (item, &task->items)
        *next++ = (struct merged_item){.item = item};
    assert(next == results + spec->item_count);
    struct answer_merge merge = {queue, task, rows, outcomes, results};
    sums_prepare_tail(sums, lease_end(spec));
    parallel_for(spec->item_count, SUMS_GRAIN, merge_rows, &merge);

    struct merged_paths merged = {0};
    queue->merges++;
    for (uint32_t i = 0; i < spec->item_count; i++) {
        merged.skipped += outcomes ? lease_end(spec) - merge.outcomes[i].samples : 0;
        merged.kept += results[i].gained;
        if (!results[i].gained)
            continue;
        queue->stamps[results[i].item / TILE_AREA] = queue->merges;
        if (set_samples_left(queue, results[i].item, results[i].samples_left))
            enqueue(queue, results[i].item);
    }
    free(results);
    return merged;
}

/* Rays are not counted for each texel, so an answer that is only partly kept adds its rays in proportion. */
static void count_rays(struct progress *progress, struct ray_counts rays, uint64_t kept, uint64_t traced)
{
    assert(kept <= traced);
    double share = (double)kept / (double)traced;
    uint64_t closest = llround(share * (double)rays.closest), shadow = llround(share * (double)rays.shadow);
    progress->rays.closest += closest;
    progress->rays.shadow += shadow;
    progress->latest_rays += closest + shadow;
    progress->rays.cache_hits += llround(share * (double)rays.cache_hits);
}

struct merged_paths work_queue_merge(struct work_queue *queue, const struct lease_task *task, const void *answer,
                                     struct ray_counts rays)
{
    struct progress *progress = queue->work.progress;
    const struct lease_spec *spec = &task->spec;
    struct merged_paths merged = {0};
    if (task->purpose == TASK_TRACE) {
        merged = merge_samples(queue, task, answer);
        progress->paths += merged.kept;
        count_rays(progress, rays, merged.kept,
                   (uint64_t)spec->item_count * (lease_end(spec) - spec->first_sample) - merged.skipped);
    } else if (task->purpose == TASK_CACHE) {
        uint32_t kept = cache_builder_merge(&queue->cache, task, answer, progress->texels.term_count);
        count_rays(progress, rays, kept, spec->item_count);
    } else if (task->purpose == TASK_CALIBRATE) {
        progress->latest_rays += rays.closest + rays.shadow;
        merge_calibration(queue, answer, task->spec.item_count);
    } else if (queue->work.culling->undecided) {
        view_culling_merge(queue->work.culling, task, answer);
        if (!queue->work.culling->undecided)
            groups_rebuild(queue);
    }
    return merged;
}

uint32_t work_queue_final_texels(struct work_queue *queue)
{
    while (queue->final_texels < queue->texel_count && !queue->items[queue->final_texels].samples_left)
        queue->final_texels++;
    return queue->final_texels;
}

bool work_queue_tile_changed(const struct work_queue *queue, const struct tile *tile, uint64_t merges)
{
    assert(tile->texel_count <= TILE_AREA); /* so that it spans at most two stamps */
    uint32_t last = tile->first_texel + tile->texel_count - 1;
    return !merges || queue->stamps[tile->first_texel / TILE_AREA] > merges || queue->stamps[last / TILE_AREA] > merges;
}
