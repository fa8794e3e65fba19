/* Turns the `receivers` and `blockers` of lamps and objects into sets of the model's instances. */
#pragma once

#include "coordinator/import/model/hierarchy.h"

struct linker {
    const struct hierarchy *hierarchy;
    struct model *model; /* It has its instances, and gets the sets. */
    json_t *known;       /* owned; the set of each selection so far, by its text */
    struct warnings *warnings;
    struct error *error;
};

/* Finds the sets of one light, and adds those that are new. It fails if there are too many. */
bool links_resolve(struct linker *linker, const struct job_links *given, struct light_links *links);
