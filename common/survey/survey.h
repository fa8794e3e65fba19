/* The survey finds the validity of every texel (texel_validity.h) and probe before its light is traced. It goes through
 * the texels in the order of their numbers, so a GPU can trace the first while the rest are surveyed. */
#pragma once

#include <stdatomic.h>

#include "common/tasks/tasks.h"

struct survey {
    struct texel_validity *validities;    /* owned; one for each texel */
    uint8_t *valid_probes;                /* owned; one for each probe, and 0 if that is inside a solid */
    atomic_uint pending;                  /* how many of the last texels have no validity yet */
    struct texel_validity *_Atomic cells; /* owned; NULL, or every texel's flags for the light cache, found ahead */
    struct survey_run *run;               /* owned; NULL unless survey_begin made it */
};

/* Surveys the probes, and begins on the texels in the background. The arguments must last until survey_wait has
 * returned. `helpers` is as for tasks_run. With `cells_first` it finds `cells` before the rest. */
void survey_begin(const struct occluders *occluders, const struct layout *layout, struct messages *helpers,
                  bool cells_first, struct survey *survey);

/* Surveys the probes and the wanted tiles, and returns when that is done. Other texels may be left with no validity. */
void survey_tiles(const struct occluders *occluders, const struct layout *layout, struct messages *helpers,
                  const bool *wanted, struct survey *survey);

/* Returns validities that have every texel's flags for the light cache, or NULL if those are not known yet. */
static inline const struct texel_validity *survey_cache_cells(const struct survey *survey)
{
    return survey->pending ? survey->cells : survey->validities;
}

/* Waits until no texel is pending and `helpers` is free again. Only one thread may call it. */
void survey_wait(const struct survey *survey);
void survey_free(struct survey *survey);
