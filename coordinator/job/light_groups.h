/* The names of a job's light groups, and its scenarios as factors on them. */
#pragma once

#include "coordinator/job/job.h"

/* Fills the job's `groups`, and checks that its scenarios name no others. */
bool job_find_groups(struct job *job, struct error *error);

/* Returns the index of a group, or NONE. NULL stands for BASE_GROUP. */
uint32_t job_group_index(const struct job *job, const char *name);

/* Whether its bake keeps the lightmaps of each group beside their mix. */
static inline bool job_has_mix(const struct job *job)
{
    return job->group_count > 1 || job->scenario_count;
}

/* Gives the index of a scenario. With no name that is 0. */
bool job_find_scenario(const struct job *job, const char *name, size_t *index, struct error *error);

/* Fills in a factor for each group. If the job has no such scenario, they are all 1. */
void job_scenario_factors(const struct job *job, size_t scenario, vec3 *factors);

/* Fails unless the text may name a group or a scenario. */
bool name_check(const char *name, struct error *error);
