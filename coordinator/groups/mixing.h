/* Finishes the parts of a bake, and mixes their light as a scenario says. */
#pragma once

#include "common/finish/finish.h"
#include "coordinator/groups/parts.h"

/* `inputs` are those of the whole bake, but for the sums. `early` is as for finish_lightmaps, and is empty with light
 * groups. The pages show the job's first scenario. */
void finish_parts(const struct finish_inputs *inputs, const struct job *job, const struct bake_parts *parts,
                  const struct progress *progress, struct finished_pages *early, struct lightmaps *lightmaps);

/* Returns the probes' coefficients as [group][probe][PROBE_TERMS], for the caller to free. */
vec3 *group_harmonics(const struct progress *progress, size_t group_count, uint32_t probe_count);

/* Returns their sum, as [probe][PROBE_TERMS], for the caller to free. */
vec3 *harmonics_mix(const vec3 *of_groups, const vec3 *factors, size_t group_count, uint32_t probe_count);
