/* Chooses which items of the work queue go out next, and with how many samples. */
#include <assert.h>

#include "coordinator/schedule/work_items.h"
#include "kernels/opencl/wave.h"

enum { CALIBRATION_TEXELS = 4096 };

/* The first leases take as many samples as let a whole tier get its first light in the time of `first_pass_leases`.
 * They take more if the coordinator would otherwise have to merge over `merge_rate` items a second, or if the worker
 * needs more, up to the count that fills a GPU's waves. */
static const double first_pass_leases = 2.5, merge_rate = 1e7;

/* The range of by_tier that holds one tier's groups. */
struct tier_groups {
    struct work_group **first, **end;
    uint32_t unfinished;
    bool any_waits;
};

static void take_calibration(struct work_queue *queue, struct lease_task *task)
{
    uint32_t count = queue->texel_count < CALIBRATION_TEXELS ? queue->texel_count : CALIBRATION_TEXELS;
    *task = (struct lease_task){.purpose = TASK_CALIBRATE,
                                .spec = {.kind = LEASE_TEXELS, .item_count = count, .sample_count = FIRST_PASS}};
    for (uint64_t i = 0; i < count; i++)
        spans_add(&task->items, span_of(i * queue->texel_count / count));
    queue->calibration_leased = true;
}

static struct tier_groups tier_from(const struct work_queue *queue, struct work_group **first)
{
    struct tier_groups tier = {.first = first};
    for (tier.end = first; tier.end < queue->by_tier + queue->group_count; tier.end++) {
        if ((*tier.end)->tier != (*first)->tier)
            break;
        tier.unfinished += (*tier.end)->unfinished;
        tier.any_waits |= (*tier.end)->waiting.count > 0;
    }
    return tier;
}

/* A worker runs its leases in order. So if it holds all that is left of a tier, it may start on the next instead of
 * going idle. It may also while the survey is under way, since that holds some of every tier back. */
static struct tier_groups current_tier(struct work_queue *queue, const struct lease_size *size)
{
    while (queue->finished_groups < queue->group_count && !queue->by_tier[queue->finished_groups]->unfinished)
        queue->finished_groups++;
    struct tier_groups tier = tier_from(queue, queue->by_tier + queue->finished_groups);
    while (awaits_survey(queue) && !tier.any_waits && tier.end < queue->by_tier + queue->group_count)
        tier = tier_from(queue, tier.end);
    return !tier.any_waits && tier.unfinished <= size->final_pass_items ? tier_from(queue, tier.end) : tier;
}

/* Returns NONE if the group has nothing that may be leased now. */
static uint32_t lowest_level(const struct work_queue *queue, const struct work_group *group)
{
    uint32_t level = group->waiting.count ? group->waiting.buckets[0].level : NONE;
    return awaits_calibration(queue) && level >= queue->stopping.min_samples ? NONE : level;
}

static struct work_group *next_group(const struct work_queue *queue, struct tier_groups tier)
{
    struct work_group *best = NULL;
    for (struct work_group **group = tier.first; group < tier.end; group++) {
        uint32_t level = lowest_level(queue, *group);
        if (level == NONE)
            continue;
        if (!best
            || (tier_is_visible(best->tier) ? (*group)->unfinished > best->unfinished
                                            : level < lowest_level(queue, best)))
            best = *group;
    }
    return best;
}

/* An item's first lease may not go past the first sample count at which the item could stop. */
static uint32_t samples_to_take(const struct work_queue *queue, const struct lease_size *size, uint32_t available,
                                uint32_t level)
{
    assert(level == whole_samples(level) && level < queue->stopping.max_samples);
    uint32_t count = pass_size(level), left = queue->stopping.max_samples - level;
    if (level == 0) {
        double wanted = size->farm_speed * fmax(first_pass_leases * size->seconds / available, 1 / merge_rate);
        wanted = fmax(wanted, fmin(size->first_samples, LEAST_ITEM_PATHS));
        double allowed = fmin(fmin(queue->stopping.min_samples, LARGEST_PASS), fmax(size->max_work, size->min_work));
        count = whole_samples((uint32_t)fmax(fmin(fmin(wanted, allowed), queue->least_limit), FIRST_PASS));
    }
    return (uint32_t)fmin(fmin(count, left), cache_builder_sample_limit(&queue->cache) - level);
}

/* Makes the lease multi-pass if the farm would otherwise answer more passes than the coordinator can easily merge. A
 * lone worker is the coordinator's own process, so nothing would be gained there. A worker knows of no `halvings`. */
static struct lease_spec extend_to_multipass(const struct work_queue *queue, const struct lease_size *size,
                                             struct lease_spec spec)
{
    double longest = size->max_multipass_work / lease_size_min_items(size, spec.sample_count);
    double wanted = spec.first_sample + fmin(size->farm_speed / merge_rate, longest);
    bool is_limited = queue->least_limit < queue->stopping.max_samples;
    wanted = is_limited ? fmin(wanted, queue->least_limit) : wanted;
    uint32_t end = whole_samples(
        (uint32_t)fmin(fmin(wanted, queue->stopping.max_samples), cache_builder_sample_limit(&queue->cache)));
    if (!size->alone && spec.kind == LEASE_TEXELS && end > lease_end(&spec) && !awaits_calibration(queue)) {
        spec.multipass_end = end;
        spec.stopping = queue->stopping;
    }
    return spec;
}

static void fill_from(struct work_queue *queue, struct work_group *group, uint32_t wanted, struct lease_task *task)
{
    uint32_t *count = &task->spec.item_count;
    struct index_span span;
    while (*count < wanted && (span = bucket_queue_pop(&group->waiting, task->level, wanted - *count)).end)
        for (uint32_t item = span.first; item < span.end; item++)
            if (is_at_level(queue, item, task->level)) {
                queue->leased[item] = true;
                spans_add(&task->items, span_of(item));
                ++*count;
            }
}

/* A group too small for a lease is topped up from the others, so a hundred tiny pages still fill a GPU. */
static bool take_samples(struct work_queue *queue, const struct lease_size *size, struct lease_task *task)
{
    struct tier_groups tier = current_tier(queue, size);
    for (struct work_group *best; tier.unfinished && (best = next_group(queue, tier));) {
        uint32_t level = lowest_level(queue, best);
        if (level >= cache_builder_sample_limit(&queue->cache))
            return cache_builder_take(&queue->cache, size, task);
        uint32_t samples = samples_to_take(queue, size, tier.unfinished, level);
        struct lease_spec spec = {.kind = best->kind, .first_sample = level, .sample_count = samples};
        *task = (struct lease_task){.level = level, .spec = extend_to_multipass(queue, size, spec)};
        uint32_t wanted = lease_size_items(size, tier.unfinished, &task->spec);
        fill_from(queue, best, wanted, task);
        if (!task->spec.item_count)
            continue;
        for (struct work_group **group = tier.first; best->unfinished < wanted && group < tier.end; group++)
            if ((*group)->kind == task->spec.kind)
                fill_from(queue, *group, wanted, task);
        task->fullness = (float)task->spec.item_count / (float)wanted;
        return true;
    }
    return false;
}

bool work_queue_take(struct work_queue *queue, const struct lease_size *size, struct lease_task *task)
{
    if (!queue->unfinished)
        return false;
    if (awaits_calibration(queue) && !queue->calibration_leased && cache_builder_sample_limit(&queue->cache))
        take_calibration(queue, task);
    else if (queue->work.culling->undecided ? !view_culling_take(queue->work.culling, size, task)
                                            : !take_samples(queue, size, task))
        return false;
    spans_sort(&task->items);
    return true;
}
