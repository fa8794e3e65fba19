#include "common/course.h"

#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

static size_t rows_size(const struct sums *sums)
{
    return (size_t)sums->count * sums->term_count * sizeof *sums->whole;
}

/* A GPU's feeder waits for these two. */
struct stage {
    struct course *course;
    struct lease *lease;
};

static void mark_thinning(void *context, size_t first, size_t end)
{
    const struct course *course = ((struct stage *)context)->course;
    struct lease_item *items = ((struct stage *)context)->lease->items;
    for (size_t i = first; i < end; i++) {
        uint32_t halvings = stopping_thinning(&course->terms.stopping, &course->sums, course->rows[i]);
        items[i].footing = footing_for_pass(items[i].footing, halvings);
    }
}

static void merge_rows(void *context, size_t first, size_t end)
{
    struct course *course = ((struct stage *)context)->course;
    const struct lease *lease = ((struct stage *)context)->lease;
    uint32_t samples = lease_end(&lease->terms);
    for (size_t i = first; i < end; i++) {
        uint32_t row = course->rows[i];
        bool buried = lease->items[i].footing.flags & FOOTING_BURIED;
        sums_add(&course->sums, row, (const vec4 *)lease->answer + i * course->sums.term_count, samples);
        course->outcomes[row] =
            (struct outcome){samples, stopping_samples_left(&course->terms.stopping, &course->sums, row, buried)};
    }
}

struct course course_begin(struct lease *lease, uint32_t layers)
{
    if (!lease->terms.course_end)
        return (struct course){0};
    uint32_t count = lease->terms.item_count;
    struct course course = {.terms = lease->terms,
                            .outcomes = allocate(count, sizeof *course.outcomes),
                            .rows = allocate(count, sizeof *course.rows)};
    sums_create(&course.sums, count, texel_term_count(layers));
    if (lease_brings_sums(&lease->terms))
        memcpy(course.sums.whole, lease->items + count, rows_size(&course.sums));
    for (uint32_t i = 0; i < count; i++) {
        course.sums.samples[i] = lease->terms.first_sample;
        course.rows[i] = i;
    }
    lease->terms.course_end = 0;
    parallel_for(count, SUMS_A_RUN, mark_thinning, &(struct stage){&course, lease});
    return course;
}

/* Leaves the lease only the texels that go on from `samples`. */
static void merge_stage(struct course *course, struct lease *lease, uint32_t samples)
{
    uint32_t kept = 0;
    parallel_for(lease->terms.item_count, SUMS_A_RUN, merge_rows, &(struct stage){course, lease});
    for (uint32_t i = 0; i < lease->terms.item_count; i++) {
        uint32_t row = course->rows[i];
        if (course->outcomes[row].samples_left && samples < course->terms.course_end) {
            lease->items[kept] = lease->items[i];
            course->rows[kept++] = row;
        }
    }
    lease->terms.item_count = kept;
}

static void conclude(const struct course *course, struct lease *lease)
{
    const struct sums *sums = &course->sums;
    size_t outcomes_size = sums->count * sizeof *course->outcomes;
    lease->terms = course->terms;
    lease->answer = reallocate(lease->answer, rows_size(sums) + outcomes_size, 1);
    memcpy(mempcpy(lease->answer, sums->whole, rows_size(sums)), course->outcomes, outcomes_size);
}

bool course_go_on(struct course *course, struct lease *lease)
{
    if (!course->rows)
        return false;
    uint32_t samples = lease_end(&lease->terms);
    merge_stage(course, lease, samples);
    if (!lease->terms.item_count) {
        conclude(course, lease);
        return false;
    }
    lease->terms.first_sample = samples;
    lease->terms.sample_count = pass_size(samples);
    parallel_for(lease->terms.item_count, SUMS_A_RUN, mark_thinning, &(struct stage){course, lease});
    return true;
}

void course_free(struct course *course)
{
    sums_free(&course->sums);
    free(course->outcomes);
    free(course->rows);
    *course = (struct course){0};
}
