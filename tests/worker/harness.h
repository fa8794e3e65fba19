/* Drives a worker in the test's own process. What these return lasts until the test ends, and any failure ends it. */
#pragma once

#include "tests/bench/rig.h"
#include "tests/support/baked.h"

/* Ends the test with the error's message, unless `done`. */
static inline void require_success(bool done, const struct error *error)
{
    CHECK_THAT(done, "%s", error->message);
    if (!done)
        test_abandon();
}

/* The sketch is freed; the keys are test_job's. No device is open yet. */
struct rig *rig_sketch(struct sketch *sketch, const char *keys);

/* A yard with a wall, a ball and a pane, under a sky, a wide sun and a bulb; it has three probes. */
struct rig *rig_yard(const char *keys);

void load_on(struct rig *rig, const char *device);

/* Makes a lease, which the caller owns, for `terms.item_count` items from `first` on, or all the rest if that is 0. */
struct lease *lease_of(const struct rig *rig, struct lease_spec spec, uint32_t first);

/* Likewise from the first item on, and destroyed when the test ends. */
struct lease *kept_lease_of(const struct rig *rig, struct lease_spec spec);

/* Each has the rig's worker answer a lease for all texels or probes. */
const struct lease *ask(struct rig *rig, struct lease_spec spec);
const struct lease *ask_texels(struct rig *rig, uint32_t samples);

bool same_answers(const struct rig *rig, const struct lease *one, const struct lease *other);
