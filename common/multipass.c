#include "common/multipass.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

static size_t rows_size(const struct sums *sums)
{
    return (size_t)sums->count * sums->term_count * sizeof *sums->whole;
}

/* The context of the two loops below. They run in parallel because a GPU's submit thread waits for them. */
struct pass_context {
    struct multipass *multipass;
    struct lease *lease;
};

static void set_light_subsampling(void *context, size_t first, size_t end)
{
    const struct multipass *multipass = ((struct pass_context *)context)->multipass;
    struct lease_item *items = ((struct pass_context *)context)->lease->items;
    for (size_t i = first; i < end; i++)
        items[i].light_halvings =
            stopping_light_subsampling(&multipass->spec.stopping, &multipass->sums, multipass->rows[i]);
}

static void merge_rows(void *context, size_t first, size_t end)
{
    struct multipass *multipass = ((struct pass_context *)context)->multipass;
    const struct lease *lease = ((struct pass_context *)context)->lease;
    uint32_t samples = lease_end(&lease->spec);
    for (size_t i = first; i < end; i++) {
        uint32_t row = multipass->rows[i];
        bool buried = lease->items[i].buried;
        sums_add(&multipass->sums, row, (const vec4 *)lease->answer + i * multipass->sums.term_count, samples);
        multipass->outcomes[row] = (struct texel_outcome){
            samples, stopping_samples_left(&multipass->spec.stopping, &multipass->sums, row, buried)};
    }
}

struct multipass multipass_begin(struct lease *lease, uint32_t layers)
{
    if (!lease->spec.multipass_end)
        return (struct multipass){0};
    assert(lease->spec.kind == LEASE_TEXELS && lease->spec.multipass_end == whole_samples(lease->spec.multipass_end));
    uint32_t count = lease->spec.item_count;
    struct multipass multipass = {.spec = lease->spec,
                                  .outcomes = allocate(count, sizeof *multipass.outcomes),
                                  .rows = allocate(count, sizeof *multipass.rows)};
    sums_create(&multipass.sums, count, texel_term_count(layers));
    multipass.sums.cached = lease->spec.stopping.cached;
    if (lease_carries_sums(&lease->spec))
        memcpy(multipass.sums.whole, lease->items + count, rows_size(&multipass.sums));
    for (uint32_t i = 0; i < count; i++) {
        multipass.sums.samples[i] = lease->spec.first_sample;
        multipass.rows[i] = i;
    }
    lease->spec.multipass_end = 0;
    parallel_for(count, SUMS_GRAIN, set_light_subsampling, &(struct pass_context){&multipass, lease});
    return multipass;
}

/* Merges a pass, and keeps in the lease only the texels that need more than `samples`. */
static void merge_pass(struct multipass *multipass, struct lease *lease, uint32_t samples)
{
    uint32_t kept = 0;
    parallel_for(lease->spec.item_count, SUMS_GRAIN, merge_rows, &(struct pass_context){multipass, lease});
    for (uint32_t i = 0; i < lease->spec.item_count; i++) {
        uint32_t row = multipass->rows[i];
        if (multipass->outcomes[row].samples_left && samples < multipass->spec.multipass_end) {
            lease->items[kept] = lease->items[i];
            multipass->rows[kept++] = row;
        }
    }
    lease->spec.item_count = kept;
}

static void write_final_answer(const struct multipass *multipass, struct lease *lease)
{
    const struct sums *sums = &multipass->sums;
    size_t outcomes_size = sums->count * sizeof *multipass->outcomes;
    lease->spec = multipass->spec;
    lease->answer = reallocate(lease->answer, rows_size(sums) + outcomes_size, 1);
    memcpy(mempcpy(lease->answer, sums->whole, rows_size(sums)), multipass->outcomes, outcomes_size);
}

bool multipass_advance(struct multipass *multipass, struct lease *lease)
{
    if (!multipass->rows)
        return false;
    uint32_t samples = lease_end(&lease->spec);
    assert(samples == whole_samples(samples) && samples <= multipass->spec.multipass_end);
    merge_pass(multipass, lease, samples);
    if (!lease->spec.item_count) {
        write_final_answer(multipass, lease);
        return false;
    }
    lease->spec.first_sample = samples;
    lease->spec.sample_count = pass_size(samples);
    parallel_for(lease->spec.item_count, SUMS_GRAIN, set_light_subsampling, &(struct pass_context){multipass, lease});
    return true;
}

void multipass_free(struct multipass *multipass)
{
    sums_free(&multipass->sums);
    free(multipass->outcomes);
    free(multipass->rows);
    *multipass = (struct multipass){0};
}
