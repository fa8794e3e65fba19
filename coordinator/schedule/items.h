/* How a backlog's items stand, for its own files. */
#pragma once

#include "coordinator/schedule/backlog.h"

static inline bool tier_is_visible(uint32_t tier)
{
    return tier % 2 == 0;
}

static inline uint32_t tier_of(uint32_t place, bool visible)
{
    return 2 * place + !visible;
}

/* An item's place among its own kind. */
struct entry {
    struct sums *sums;
    uint32_t index;
};

static inline struct entry entry_of(const struct backlog *backlog, uint32_t item)
{
    struct progress *progress = backlog->work.progress;
    return item < backlog->texel_count ? (struct entry){&progress->texels, item}
                                       : (struct entry){&progress->probes, item - backlog->texel_count};
}

static inline uint32_t samples_of(const struct backlog *backlog, uint32_t item)
{
    struct entry entry = entry_of(backlog, item);
    return entry.sums->samples[entry.index];
}

static inline bool is_at_level(const struct backlog *backlog, uint32_t item, uint32_t level)
{
    return backlog->items[item].samples_left && whole_samples(samples_of(backlog, item)) == level;
}

static inline bool awaits_pilot(const struct backlog *backlog)
{
    return backlog->stopping.bright_path < 0 && backlog->stopping.least < backlog->stopping.most;
}
