/* Carries the sums of the texels that an edit has left alone into the edited bake. */
#pragma once

#include "coordinator/update/bake_state.h"
#include "coordinator/update/differences.h"

/* A short bake, of which only the sums matter. */
struct trial_run {
    const struct imported_scene *imported; /* the state whose geometry it has */
    const struct scene *scene;
    const struct layout *layout;
    const struct survey *survey;
    uint32_t samples;
};

/* Traces trial runs. `trace` fills an empty progress, and returns false if it did not get to the end. */
struct trial_tracer {
    bool (*trace)(void *context, const struct trial_run *run, struct progress *progress, struct error *error);
    void (*ended)(void *context); /* called after the last run */
    void *context;
};

struct update_tally {
    uint64_t texels, kept_texels; /* over all parts */
    uint64_t kept_places;         /* texels of the whole bake that are where they were */
    uint64_t rays;                /* of the trial runs */
};

/* Fills the empty `progress` of each of the later bake's parts. `number` counts the updates, and varies the seeds. The
 * two states must have the same settings, and the occluders are the later one's. */
bool carry_light(const struct bake_state states[2], const struct surface_differences *differences,
                 const struct occluders *occluders, uint64_t number, const struct trial_tracer *tracer,
                 struct progress *progress, struct update_tally *tally, struct error *error);
