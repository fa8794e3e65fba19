/* Finishes the parts of a bake, and mixes their light as a scenario says. */
#pragma once

#include "common/finish/finish.h"
#include "coordinator/groups/parts.h"

/* All of it is borrowed. */
struct parts_to_finish {
    struct finish_inputs inputs; /* of the whole bake, but for the sums */
    const struct job *job;
    const struct bake_parts *parts;
    const struct progress *progress;
};

/* What has been finished so far. A zeroed one is empty. */
struct finished_parts {
    struct finished_pages pages; /* of a bake without light groups; with them, it has any G-buffers that they share */
    struct lightmaps lightmaps;  /* with them, of the first `count` parts, before they are mixed */
    size_t count;
};

/* For a bake with light groups. */
void finish_next_part(const struct parts_to_finish *work, struct finished_parts *done);

/* Goes on from `done`, and empties that. The pages show the job's first scenario. */
void finish_parts(const struct parts_to_finish *work, struct finished_parts *done, struct lightmaps *lightmaps);
void finished_parts_free(struct finished_parts *done);

/* Returns the probes' coefficients as [group][probe][PROBE_TERMS], for the caller to free. */
vec3 *group_harmonics(const struct progress *progress, size_t group_count, uint32_t probe_count);

/* Returns their sum, as [probe][PROBE_TERMS], for the caller to free. */
vec3 *harmonics_mix(const vec3 *of_groups, const vec3 *factors, size_t group_count, uint32_t probe_count);
