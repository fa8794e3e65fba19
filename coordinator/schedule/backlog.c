#include "coordinator/schedule/backlog.h"

#include <string.h>

#include "common/parallel.h"
#include "coordinator/schedule/items.h"

static inline uint32_t samples_left(const struct backlog *backlog, uint32_t item)
{
    const struct survey *survey = backlog->work.survey;
    struct entry entry = entry_of(backlog, item);
    bool buried = item < backlog->texel_count ? survey->footings[item].flags & FOOTING_BURIED
                                              : !survey->valid_probes[entry.index];
    return stopping_samples_left(&backlog->stopping, entry.sums, entry.index, buried);
}

/* Notes a new verdict on an unfinished item, and tells whether it still is. */
static inline bool note_left(struct backlog *backlog, uint32_t index, uint32_t left)
{
    struct item *item = &backlog->items[index];
    backlog->paths_left -= item->samples_left;
    item->samples_left = left;
    backlog->paths_left += item->samples_left;
    if (item->samples_left)
        return true;
    backlog->groups[item->group].unfinished--;
    backlog->work.progress->complete = --backlog->unfinished == 0;
    return false;
}

static inline void enqueue(struct backlog *backlog, uint32_t index)
{
    backlog->lent[index] = false;
    ladder_add(&backlog->groups[backlog->items[index].group].waiting, whole_samples(samples_of(backlog, index)),
               span_of(index));
}

static void free_groups(struct backlog *backlog)
{
    for (size_t i = 0; i < backlog->group_count; i++)
        ladder_free(&backlog->groups[i].waiting);
    free(backlog->groups);
    free(backlog->by_tier);
}

/* `latest` has, for each tier, one more than its newest group. Items come by page, so no older one is ever wanted.
 * Those of the span are alike. */
static void enrol(struct backlog *backlog, uint32_t *latest, struct span span, uint32_t tier, uint32_t page)
{
    if (!backlog->items[span.first].samples_left)
        return;
    enum lease_kind kind = span.first < backlog->texel_count ? LEASE_TEXELS : LEASE_PROBES;
    if (!latest[tier] || backlog->groups[latest[tier] - 1].page != page) {
        APPEND(backlog->groups, backlog->group_count, (struct group){.tier = tier, .page = page, .kind = kind});
        latest[tier] = backlog->group_count;
    }
    uint32_t group = latest[tier] - 1;
    for (struct item *item = backlog->items + span.first; item < backlog->items + span.end; item++)
        item->group = group;
    backlog->groups[group].unfinished += span.end - span.first;
    if (!backlog->lent[span.first])
        ladder_add(&backlog->groups[group].waiting, whole_samples(samples_of(backlog, span.first)), span);
}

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

static int by_tier_and_page(const void *a, const void *b)
{
    const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;
    if (first->tier != second->tier)
        return first->tier < second->tier ? -1 : 1;
    return (first->page > second->page) - (first->page < second->page);
}

static void regroup(struct backlog *backlog)
{
    const struct layout *layout = backlog->work.layout;
    const struct precedence *precedence = &backlog->work.precedence;
    uint32_t *latest = allocate(tier_of(precedence->last, false) + 1, sizeof *latest);
    free_groups(backlog);
    backlog->groups = allocate(0, sizeof *backlog->groups);
    backlog->group_count = backlog->finished_groups = 0;
    for (const struct tile *tile = layout->tiles; tile != layout->tiles + layout->tile_count; tile++)
        for (uint32_t texel = tile->first_texel, end = texel + tile->texel_count; texel < end;) {
            struct span span = alike_from(backlog, texel, end);
            uint32_t tier = tier_of_texel(backlog, texel);
            enrol(backlog, latest, span, tier, tier_is_visible(tier) ? tile->page : 0);
            texel = span.end;
        }
    for (uint32_t probe = backlog->texel_count; probe < backlog->item_count; probe++)
        enrol(backlog, latest, span_of(probe), tier_of(precedence->of_probes, false), NONE);
    free(latest);

    backlog->by_tier = allocate(backlog->group_count, sizeof(struct group *));
    for (size_t i = 0; i < backlog->group_count; i++)
        backlog->by_tier[i] = &backlog->groups[i];
    qsort(backlog->by_tier, backlog->group_count, sizeof(struct group *), by_tier_and_page);
}

/* Items that reached `least` before the pilot came back have been waiting for their verdict. */
static void settle_pilot(struct backlog *backlog, const vec4 *rows, uint32_t row_count)
{
    struct progress *progress = backlog->work.progress;
    if (!awaits_pilot(backlog))
        return;
    progress->bright_path = stopping_bright_path(rows, row_count, progress->texels.term_count, backlog->work.daylight);
    backlog->stopping.bright_path = progress->bright_path;
    for (uint32_t item = 0; item < backlog->item_count; item++)
        if (samples_of(backlog, item) >= backlog->stopping.least && backlog->items[item].samples_left)
            note_left(backlog, item, samples_left(backlog, item));
}

static void judge_afresh(void *context, size_t first, size_t end)
{
    struct backlog *backlog = context;
    for (size_t item = first; item < end; item++)
        backlog->items[item].samples_left = samples_left(backlog, item);
}

void backlog_create(struct backlog *backlog, const struct workload *work, const struct view *views, size_t view_count)
{
    struct progress *progress = work->progress;
    uint32_t count = progress->texels.count + progress->probes.count;
    *backlog = (struct backlog){.work = *work,
                                .stopping = stopping_rule(work->samples, work->target_error, progress->bright_path),
                                .items = allocate(count, sizeof *backlog->items),
                                .lent = allocate(count, sizeof *backlog->lent),
                                .texel_count = progress->texels.count,
                                .item_count = count,
                                .merges = 1,
                                .stamps = allocate(count / TILE_AREA + 1, sizeof *backlog->stamps)};
    backlog->stopping.direct_only = work->direct_only;
    sums_reserve(&progress->texels);
    parallel_for(count, 1 << 16, judge_afresh, backlog);
    for (const struct item *item = backlog->items; item < backlog->items + count; item++) {
        backlog->paths_left += item->samples_left;
        backlog->unfinished += item->samples_left > 0;
    }
    progress->complete = backlog->unfinished == 0;
    sight_look(work->sight, views, view_count, backlog->texel_count);
    regroup(backlog);
    if (!backlog->texel_count)
        settle_pilot(backlog, progress->texels.whole, 0);
}

void backlog_free(struct backlog *backlog)
{
    free_groups(backlog);
    if (backlog->work.sight && backlog->work.sight->undecided)
        sight_free(backlog->work.sight); /* The answers that it waits for will never come. */
    free(backlog->work.precedence.of_texels);
    free(backlog->items);
    free(backlog->lent);
    free(backlog->stamps);
    *backlog = (struct backlog){0};
}

void backlog_set_views(struct backlog *backlog, const struct view *views, size_t count)
{
    if (sight_look(backlog->work.sight, views, count, backlog->texel_count) && !backlog->work.sight->undecided)
        regroup(backlog);
}

static struct lease_item texel_item(const struct backlog *backlog, const struct task *task, uint32_t texel)
{
    uint32_t halvings = task->purpose == FOR_SUMS && !task->terms.course_end
                            ? stopping_thinning(&backlog->stopping, &backlog->work.progress->texels, texel)
                            : 0;
    return (struct lease_item){texel, footing_for_pass(backlog->work.survey->footings[texel], halvings)};
}

struct lease_item *backlog_list(const struct backlog *backlog, const struct task *task)
{
    const struct sums *sums = &backlog->work.progress->texels;
    size_t row_size = lease_brings_sums(&task->terms) ? sums->term_count * sizeof *sums->whole : 0;
    struct lease_item *list = reallocate(NULL, task->terms.item_count, sizeof *list + row_size), *next = list;
    void *rows = list + task->terms.item_count;
    FOR_EACH_INDEX (item, &task->items) {
        *next++ = item < backlog->texel_count ? texel_item(backlog, task, item)
                                              : (struct lease_item){.index = item - backlog->texel_count};
        if (row_size)
            rows = mempcpy(rows, &sums->whole[(size_t)item * sums->term_count], row_size);
    }
    return list;
}

void backlog_put_back(struct backlog *backlog, const struct task *task)
{
    if (task->purpose == FOR_PILOT)
        backlog->pilot_lent = false;
    else if (task->purpose == FOR_SIGHT)
        sight_put_back(backlog->work.sight, task);
    else
        FOR_EACH_INDEX (item, &task->items)
            if (is_at_level(backlog, item, task->level))
                enqueue(backlog, item);
}

static struct yield settle_samples(struct backlog *backlog, const struct task *task, const vec4 *row)
{
    const struct lease_terms *terms = &task->terms;
    size_t course_terms = (size_t)terms->item_count * backlog->work.progress->texels.term_count;
    const struct outcome *outcomes = terms->course_end ? (const struct outcome *)(row + course_terms) : NULL;
    struct yield yield = {0};
    backlog->merges++;
    FOR_EACH_INDEX (item, &task->items) {
        struct entry entry = entry_of(backlog, item);
        const struct outcome *outcome = outcomes ? outcomes++ : NULL;
        uint32_t samples = outcome ? outcome->samples : lease_end(terms);
        yield.spared += lease_end(terms) - samples;
        if (is_at_level(backlog, item, task->level)) {
            yield.kept += samples - entry.sums->samples[entry.index];
            if (outcome)
                sums_set(entry.sums, entry.index, row, samples);
            else
                sums_add(entry.sums, entry.index, row, samples);
            backlog->stamps[item / TILE_AREA] = backlog->merges;
            if (note_left(backlog, item, outcome ? outcome->samples_left : samples_left(backlog, item)))
                enqueue(backlog, item);
        }
        row += entry.sums->term_count;
    }
    return yield;
}

/* Rays are not counted by texel, so an answer that is only partly news is counted in proportion. */
static void count_work(struct progress *progress, const struct lease_terms *terms, struct yield yield,
                       struct ray_counts rays)
{
    uint64_t traced = (uint64_t)terms->item_count * (lease_end(terms) - terms->first_sample) - yield.spared;
    double share = (double)yield.kept / (double)traced;
    progress->paths += yield.kept;
    progress->rays.closest += llround(share * (double)rays.closest);
    progress->rays.shadow += llround(share * (double)rays.shadow);
    progress->rays.cache_hits += llround(share * (double)rays.cache_hits);
}

struct yield backlog_settle(struct backlog *backlog, const struct task *task, const void *answer,
                            struct ray_counts rays)
{
    struct yield yield = {0};
    if (task->purpose == FOR_SUMS) {
        yield = settle_samples(backlog, task, answer);
        count_work(backlog->work.progress, &task->terms, yield, rays);
    } else if (task->purpose == FOR_PILOT) {
        settle_pilot(backlog, answer, task->terms.item_count);
    } else if (backlog->work.sight->undecided) {
        sight_settle(backlog->work.sight, task, answer);
        if (!backlog->work.sight->undecided)
            regroup(backlog);
    }
    return yield;
}

bool backlog_changed(const struct backlog *backlog, const struct tile *tile, uint64_t merges)
{
    uint32_t last = tile->first_texel + tile->texel_count - 1;
    return !merges || backlog->stamps[tile->first_texel / TILE_AREA] > merges
           || backlog->stamps[last / TILE_AREA] > merges;
}
