/* Finds which texels each light group reaches, and how the groups that overlap share a texel's samples. */
#pragma once

#include "common/survey/survey.h"
#include "coordinator/import/imported_scene.h"

/* The texels that are traced for one group. It owns its arrays. */
struct group_reach {
    struct layout layout; /* a subset of the bake's */
    uint8_t *halvings;    /* as in struct workload */
    struct survey survey;
};

/* A zeroed one is empty. */
struct reach {
    struct group_reach *groups; /* owned; one for each of the job's */
    size_t count;
};

/* The survey must have ended. Adds the rays that it traced to `*rays`. The result is a function of the job. */
struct reach reach_find(const struct imported_scene *imported, const struct occluders *occluders,
                        const struct layout *layout, const struct survey *survey, uint64_t *rays);

/* Gives a group that has its layout the survey of those texels. */
void group_reach_take_survey(struct group_reach *group, const struct layout *whole, const struct survey *survey,
                             uint32_t probe_count);
void reach_free(struct reach *reach);
