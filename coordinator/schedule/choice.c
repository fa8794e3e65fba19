/* Which items of a backlog go out next, and with how many samples. */
#include "coordinator/schedule/items.h"

enum { PILOT_TEXELS = 4096 };

/* The opening lease gives a whole tier its first light in the time of this many leases, unless the coordinator would
 * then have to take in more items a second than it easily can. */
static const double opening_leases = 2.5, easy_intake = 1e7;

/* The groups that may be served now, in by_tier. */
struct tier {
    struct group **first, **end;
    uint32_t unfinished;
    bool any_waits;
};

static void take_pilot(struct backlog *backlog, struct task *task)
{
    uint32_t count = backlog->texel_count < PILOT_TEXELS ? backlog->texel_count : PILOT_TEXELS;
    *task = (struct task){.purpose = FOR_PILOT,
                          .terms = {.kind = LEASE_TEXELS, .item_count = count, .sample_count = FIRST_PASS}};
    for (uint64_t i = 0; i < count; i++)
        spans_add(&task->items, span_of(i * backlog->texel_count / count));
    backlog->pilot_lent = true;
}

static struct tier tier_from(const struct backlog *backlog, struct group **first)
{
    struct tier tier = {.first = first};
    for (tier.end = first; tier.end < backlog->by_tier + backlog->group_count; tier.end++) {
        if ((*tier.end)->tier != (*first)->tier)
            break;
        tier.unfinished += (*tier.end)->unfinished;
        tier.any_waits |= (*tier.end)->waiting.count > 0;
    }
    return tier;
}

/* A worker takes its leases in order, so one that holds all that is left of a tier need not run dry before the next. */
static struct tier open_tier(struct backlog *backlog, const struct appetite *appetite)
{
    while (backlog->finished_groups < backlog->group_count && !backlog->by_tier[backlog->finished_groups]->unfinished)
        backlog->finished_groups++;
    struct tier tier = tier_from(backlog, backlog->by_tier + backlog->finished_groups);
    return !tier.any_waits && tier.unfinished <= appetite->ending ? tier_from(backlog, tier.end) : tier;
}

/* NONE if it has nothing that may be lent. */
static uint32_t lowest_level(const struct backlog *backlog, const struct group *group)
{
    uint32_t level = group->waiting.count ? group->waiting.rungs[0].level : NONE;
    return awaits_pilot(backlog) && level >= backlog->stopping.least ? NONE : level;
}

static struct group *neediest_group(const struct backlog *backlog, struct tier tier)
{
    struct group *best = NULL;
    for (struct group **group = tier.first; group < tier.end; group++) {
        uint32_t level = lowest_level(backlog, *group);
        if (level == NONE)
            continue;
        if (!best
            || (tier_is_visible(best->tier) ? (*group)->unfinished > best->unfinished
                                            : level < lowest_level(backlog, best)))
            best = *group;
    }
    return best;
}

/* The opening may not run past the first count at which an item could stop. */
static uint32_t samples_to_take(const struct backlog *backlog, const struct appetite *appetite, uint32_t at_hand,
                                uint32_t level)
{
    uint32_t count = pass_size(level), left = backlog->stopping.most - level;
    if (level == 0) {
        double wanted = appetite->farm_speed * fmax(opening_leases * appetite->seconds / at_hand, 1 / easy_intake);
        double allowed = fmin(fmin(backlog->stopping.least, LARGEST_PASS), fmax(appetite->most, appetite->least));
        count = whole_samples((uint32_t)fmax(fmin(wanted, allowed), FIRST_PASS));
    }
    return count < left ? count : left;
}

/* Where the farm would answer more passes than the coordinator easily merges, texels run on over several. A lone
 * worker would merge them no sooner itself. */
static struct lease_terms with_course(const struct backlog *backlog, const struct appetite *appetite,
                                      struct lease_terms terms)
{
    double longest = appetite->utmost / appetite_least_items(appetite, terms.sample_count);
    double wanted = terms.first_sample + fmin(appetite->farm_speed / easy_intake, longest);
    uint32_t end = whole_samples((uint32_t)fmin(wanted, backlog->stopping.most));
    if (!appetite->alone && terms.kind == LEASE_TEXELS && end > lease_end(&terms) && !awaits_pilot(backlog)) {
        terms.course_end = end;
        terms.stopping = backlog->stopping;
    }
    return terms;
}

static void fill_from(struct backlog *backlog, struct group *group, uint32_t wanted, struct task *task)
{
    uint32_t *count = &task->terms.item_count;
    struct span span;
    while (*count < wanted && (span = ladder_take(&group->waiting, task->level, wanted - *count)).end)
        for (uint32_t item = span.first; item < span.end; item++)
            if (is_at_level(backlog, item, task->level)) {
                backlog->lent[item] = true;
                spans_add(&task->items, span_of(item));
                ++*count;
            }
}

/* A group too small for a lease is topped up from the others, so a hundred tiny pages still fill a GPU. */
static bool take_samples(struct backlog *backlog, const struct appetite *appetite, struct task *task)
{
    struct tier tier = open_tier(backlog, appetite);
    for (struct group *best; tier.unfinished && (best = neediest_group(backlog, tier));) {
        uint32_t level = lowest_level(backlog, best);
        uint32_t samples = samples_to_take(backlog, appetite, tier.unfinished, level);
        struct lease_terms terms = {.kind = best->kind, .first_sample = level, .sample_count = samples};
        *task = (struct task){.level = level, .terms = with_course(backlog, appetite, terms)};
        uint32_t wanted = appetite_items(appetite, tier.unfinished, &task->terms);
        fill_from(backlog, best, wanted, task);
        if (!task->terms.item_count)
            continue;
        for (struct group **group = tier.first; best->unfinished < wanted && group < tier.end; group++)
            if ((*group)->kind == task->terms.kind)
                fill_from(backlog, *group, wanted, task);
        task->fullness = (float)task->terms.item_count / (float)wanted;
        return true;
    }
    return false;
}

bool backlog_take(struct backlog *backlog, const struct appetite *appetite, struct task *task)
{
    if (!backlog->unfinished)
        return false;
    if (awaits_pilot(backlog) && !backlog->pilot_lent)
        take_pilot(backlog, task);
    else if (backlog->work.sight->undecided ? !sight_take(backlog->work.sight, appetite, task)
                                            : !take_samples(backlog, appetite, task))
        return false;
    spans_sort(&task->items);
    return true;
}
