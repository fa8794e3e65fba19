/* Queries on the state of a work queue's items, shared by the queue's own files. */
#pragma once

#include "coordinator/schedule/work_queue.h"

static inline bool tier_is_visible(uint32_t tier)
{
    return tier % 2 == 0;
}

static inline uint32_t tier_of(uint32_t place, bool visible)
{
    return 2 * place + !visible;
}

/* Where an item's sums are: among the texels' or the probes', and at which index. */
struct sums_entry {
    struct sums *sums;
    uint32_t index;
};

static inline struct sums_entry entry_of(const struct work_queue *queue, uint32_t item)
{
    struct progress *progress = queue->work.progress;
    return item < queue->texel_count ? (struct sums_entry){&progress->texels, item}
                                     : (struct sums_entry){&progress->probes, item - queue->texel_count};
}

static inline uint32_t samples_of(const struct work_queue *queue, uint32_t item)
{
    struct sums_entry entry = entry_of(queue, item);
    return entry.sums->samples[entry.index];
}

/* An item's level is the number of samples that it has in whole passes. */
static inline bool is_at_level(const struct work_queue *queue, uint32_t item, uint32_t level)
{
    return queue->items[item].samples_left && whole_samples(samples_of(queue, item)) == level;
}

static inline bool awaits_survey(const struct work_queue *queue)
{
    return queue->surveyed < queue->texel_count;
}

/* The calibration pass traces a sample of the texels to find `bright_path`, without which no texel may stop early. */
static inline bool awaits_calibration(const struct work_queue *queue)
{
    return queue->stopping.bright_path < 0 && queue->stopping.min_samples < queue->stopping.max_samples;
}
