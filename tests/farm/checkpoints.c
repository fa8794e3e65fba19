/* Tests the thread that writes periodic checkpoints. */
#include <semaphore.h>

#include "coordinator/farm/checkpoint_thread.h"
#include "tests/support/test.h"

struct writer {
    sem_t may_read;
    uint32_t samples_read;
    bool succeeds;
};

static bool write_when_told(void *context, const struct progress *snapshot, struct error *error)
{
    struct writer *writer = context;
    sem_wait(&writer->may_read);
    writer->samples_read = snapshot->texels.samples[0];
    return writer->succeeds || fail_system(error, "as this test intends");
}

/* Returns whether merging may go on during the checkpoint, and if so merges. */
static bool checkpoint_once(uint32_t texel_count, uint32_t term_count, bool succeeds)
{
    struct writer writer = {.succeeds = succeeds};
    struct farm_run_options options = {.checkpoint_seconds = 1e-9, .checkpoint = write_when_told, .context = &writer};
    struct checkpoint_thread checkpoints = {.options = &options};
    struct progress progress = {0};
    sem_init(&writer.may_read, 0, 0);
    sums_create(&progress.texels, texel_count, term_count);
    CHECK(!checkpoint_is_due(&checkpoints, &progress));
    progress.paths = progress.texels.samples[0] = 16;
    CHECK(checkpoint_is_due(&checkpoints, &progress));

    checkpoint_thread_start(&checkpoints, &progress);
    bool goes_on = !checkpoints.shares_sums;
    CHECK(!checkpoint_is_due(&checkpoints, &progress));
    if (goes_on)
        progress.texels.samples[0] = 32;
    sem_post(&writer.may_read);
    checkpoint_thread_wait(&checkpoints);
    CHECK(writer.samples_read == 16 && !checkpoints.shares_sums);
    checkpoints.last_end = 0;
    CHECK(checkpoint_is_due(&checkpoints, &progress) == !succeeds);
    progress_free(&progress);
    return goes_on;
}

TEST(checkpoints, are_written_from_a_copy_and_tried_again_on_failure)
{
    CHECK(checkpoint_once(1000, BASIC_TERMS, true));
    CHECK(checkpoint_once(1000, texel_term_count(LAYER_DIRECTIONAL), false));
}

/* The sums are never touched, so they take no memory. */
TEST(checkpoints, huge_layered_sums_are_not_copied)
{
    CHECK(!checkpoint_once(30000000, texel_term_count(LAYER_DIRECTIONAL), true));
}
