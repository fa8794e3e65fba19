/* A small bake before the real one, which learns where light comes from. It is a function of the job alone. */
#pragma once

#include "coordinator/pilot/training_paths.h"

/* What the next guide may not have to find again. A zeroed one is empty. */
struct pilot {
    uint64_t key; /* of the routes */
    struct training_paths training;
    uint32_t *slots; /* as a scene's guide has them */
    uint32_t cell_count;
    size_t *firsts;                  /* of each cell's sightings, and last their count */
    struct radiance_record *records; /* in the latest light */
};

/* Fills an empty guide, unless the job has no roulette or no bounce, or is too small to repay one. */
bool pilot_guide(struct pilot *pilot, const struct job *job, const struct model *model, const struct scene *scene,
                 struct guide *guide, struct error *error);
void pilot_free(struct pilot *pilot);
