/* Keeps the warnings of the unwrap and the survey true when an edit under --watch reuses their results. The warnings
 * depend on more than the results do: on lamps, emitters and the names of objects. */
#pragma once

#include "common/parallel.h"
#include "coordinator/bake.h"

struct recheck {
    size_t unwrap_warning_count; /* the first so many layout warnings are the unwrap's, and the rest the survey's */
    struct aside task;
};

/* Call it between a new unwrap and its survey. */
void recheck_note_unwrap(struct recheck *recheck, const struct bake *bake);

/* For a bake that has taken over the earlier one's layout: drops the warnings that the edit may have outdated, and
 * looks for their causes again. The search for inside-out objects needs a BVH, so it runs beside the tracing. */
void recheck_begin(struct recheck *recheck, struct bake *bake, const struct bake *earlier);

/* Waits until the warnings are complete. Call it before the bake is saved or freed. */
void recheck_end(struct recheck *recheck);
