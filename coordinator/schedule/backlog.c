#include "coordinator/schedule/backlog.h"

#include <string.h>

#include "common/parallel.h"
#include "coordinator/schedule/groups.h"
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

/* Items that reached `least` before the pilot came back have been waiting for their verdict. */
static void settle_pilot(struct backlog *backlog, const vec4 *rows, uint32_t row_count)
{
    struct progress *progress = backlog->work.progress;
    if (!awaits_pilot(backlog))
        return;
    progress->bright_path = stopping_bright_path(rows, row_count, progress->texels.term_count, backlog->work.daylight);
    backlog->stopping.bright_path = progress->bright_path;
    for (uint32_t item = 0; progress->paths && item < backlog->item_count; item++)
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
    parallel_touch(backlog->lent, count * sizeof *backlog->lent);
    parallel_for(count, 1 << 16, judge_afresh, backlog);
    for (const struct item *item = backlog->items; item < backlog->items + count; item++) {
        backlog->paths_left += item->samples_left;
        backlog->unfinished += item->samples_left > 0;
    }
    progress->complete = backlog->unfinished == 0;
    sight_look(work->sight, views, view_count, backlog->texel_count);
    groups_form(backlog);
    if (!backlog->texel_count)
        settle_pilot(backlog, progress->texels.whole, 0);
}

void backlog_free(struct backlog *backlog)
{
    groups_free(backlog);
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
        groups_form(backlog);
}

struct listing {
    const struct backlog *backlog;
    const struct task *task;
    struct lease_item *list;
    size_t row_size; /* of the sums that follow it */
};

static void list_items(void *context, struct span items, size_t place)
{
    const struct listing *listing = context;
    const struct footing *footings = listing->backlog->work.survey->footings;
    uint32_t texel_count = listing->backlog->texel_count;
    struct lease_item *next = listing->list + place;
    for (uint32_t item = items.first; item < items.end; item++)
        *next++ = item < texel_count ? (struct lease_item){item, footing_for_pass(footings[item], 0)}
                                     : (struct lease_item){.index = item - texel_count};
}

/* With what their earlier passes have shown. */
static void list_sampled_texels(void *context, struct span texels, size_t place)
{
    const struct listing *listing = context;
    const struct backlog *backlog = listing->backlog;
    const struct lease_terms *terms = &listing->task->terms;
    const struct sums *sums = &backlog->work.progress->texels;
    char *rows = (char *)(listing->list + terms->item_count);
    for (uint32_t texel = texels.first; texel < texels.end; texel++, place++) {
        uint32_t halvings = !terms->course_end ? stopping_thinning(&backlog->stopping, sums, texel) : 0;
        listing->list[place] =
            (struct lease_item){texel, footing_for_pass(backlog->work.survey->footings[texel], halvings)};
        if (listing->row_size)
            memcpy(rows + place * listing->row_size, &sums->whole[(size_t)texel * sums->term_count], listing->row_size);
    }
}

struct lease_item *backlog_list(const struct backlog *backlog, const struct task *task)
{
    const struct sums *sums = &backlog->work.progress->texels;
    size_t row_size = lease_brings_sums(&task->terms) ? sums->term_count * sizeof *sums->whole : 0;
    struct lease_item *list = reallocate(NULL, task->terms.item_count, sizeof *list + row_size);
    struct listing listing = {backlog, task, list, row_size};
    if (task->terms.kind == LEASE_TEXELS && task->purpose == FOR_SUMS && task->level)
        spans_share(&task->items, SUMS_A_RUN, list_sampled_texels, &listing);
    else
        spans_share(&task->items, ITEMS_A_RUN, list_items, &listing);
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

/* An item of an answer. */
struct verdict {
    uint32_t item;
    uint32_t gained, samples_left; /* it gains none if the answer is no news */
};

struct merging {
    const struct backlog *backlog;
    const struct task *task;
    const vec4 *rows;
    const struct outcome *outcomes; /* of a course, else NULL */
    struct verdict *verdicts;
};

static void merge_rows(void *context, size_t first, size_t end)
{
    const struct merging *merging = context;
    const struct backlog *backlog = merging->backlog;
    for (size_t i = first; i < end; i++) {
        struct verdict *verdict = &merging->verdicts[i];
        if (!is_at_level(backlog, verdict->item, merging->task->level))
            continue;
        struct entry entry = entry_of(backlog, verdict->item);
        const vec4 *row = merging->rows + i * entry.sums->term_count;
        uint32_t before = entry.sums->samples[entry.index];
        if (merging->outcomes)
            sums_set(entry.sums, entry.index, row, merging->outcomes[i].samples);
        else
            sums_add(entry.sums, entry.index, row, lease_end(&merging->task->terms));
        verdict->gained = entry.sums->samples[entry.index] - before;
        verdict->samples_left =
            merging->outcomes ? merging->outcomes[i].samples_left : samples_left(backlog, verdict->item);
    }
}

static struct yield settle_samples(struct backlog *backlog, const struct task *task, const vec4 *rows)
{
    const struct lease_terms *terms = &task->terms;
    struct sums *sums = entry_of(backlog, task->items.at->first).sums;
    const void *outcomes = terms->course_end ? rows + (size_t)terms->item_count * sums->term_count : NULL;
    struct verdict *verdicts = reallocate(NULL, terms->item_count, sizeof *verdicts), *next = verdicts;
    FOR_EACH_INDEX (item, &task->items)
        *next++ = (struct verdict){.item = item};
    struct merging merging = {backlog, task, rows, outcomes, verdicts};
    sums_expect(sums, lease_end(terms));
    parallel_for(terms->item_count, SUMS_A_RUN, merge_rows, &merging);

    struct yield yield = {0};
    backlog->merges++;
    for (uint32_t i = 0; i < terms->item_count; i++) {
        yield.spared += outcomes ? lease_end(terms) - merging.outcomes[i].samples : 0;
        yield.kept += verdicts[i].gained;
        if (!verdicts[i].gained)
            continue;
        backlog->stamps[verdicts[i].item / TILE_AREA] = backlog->merges;
        if (note_left(backlog, verdicts[i].item, verdicts[i].samples_left))
            enqueue(backlog, verdicts[i].item);
    }
    free(verdicts);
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
            groups_form(backlog);
    }
    return yield;
}

bool backlog_changed(const struct backlog *backlog, const struct tile *tile, uint64_t merges)
{
    uint32_t last = tile->first_texel + tile->texel_count - 1;
    return !merges || backlog->stamps[tile->first_texel / TILE_AREA] > merges
           || backlog->stamps[last / TILE_AREA] > merges;
}
