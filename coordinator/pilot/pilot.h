/* Trains the path guide. The pilot is a small bake before the real one, which learns where light comes from. It is a
 * function of the job alone. */
#pragma once

#include "coordinator/pilot/training_paths.h"

/* What is kept so that the next guide can be trained without tracing again. A zeroed one is empty. */
struct pilot {
    uint64_t key; /* from training_paths_key */
    struct training_paths training;
    uint32_t *slots; /* as in struct guide */
    uint32_t slot_count, cell_count;
    size_t *firsts;                  /* the start of each cell's records, and last their count */
    struct radiance_record *records; /* under the latest lights */
};

/* A job gets no guide if it has no roulette or no bounce, or is too small to repay one. */
bool pilot_is_worthwhile(const struct settings *settings, double texels);

/* Fills an empty guide, if that is worthwhile, and adds the rays that it traced to `*rays`. A light group's guide is
 * smaller in proportion to its samples, and needs an empty pilot. */
bool pilot_guide(struct pilot *pilot, const struct job *job, const struct start_surfaces *surfaces, struct guide *guide,
                 uint64_t *rays, struct error *error);
void pilot_free(struct pilot *pilot);
