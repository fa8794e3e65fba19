/* A bake's identity is a set of hashes. A bake may resume from another's sums only if their identities are equal. */
#pragma once

#include "coordinator/import/imported_scene.h"

#define IDENTITY_PARTS(X) X(geometry) X(layout) X(materials) X(lights) X(environment) X(probes) X(settings)

/* Hashes of everything that determines the sums. */
struct identity {
#define IDENTITY_FIELD(name) uint64_t name;
    IDENTITY_PARTS(IDENTITY_FIELD)
#undef IDENTITY_FIELD
    uint64_t sides;   /* which instances are double-sided; 0 in an archive of release 1.0.0, which lit fronts alone */
    uint64_t cached;  /* 1 if paths end in the light cache, and else 0; the pipeline decides that */
    uint64_t groups;  /* which light belongs to which group; 0 if all is in the base group */
    uint64_t updates; /* how many times `--update` has carried light over from an earlier state of the job */
};

/* The identity depends only on the files' contents, so moving them changes nothing. */
struct identity identity_of(const struct imported_scene *imported);

/* A hash of the profiles, cookies and sky images, which an archive does not keep whole. It is 0 if there are none. */
uint64_t light_files_hash(const struct imported_scene *imported);

bool identity_equal(const struct identity *a, const struct identity *b);

/* Lists the parts and the job's keys that differ, as in "lights, settings; job keys: bounces". The caller owns it. */
char *identity_changes(const struct identity *old, const json_t *old_job, const struct identity *new,
                       const json_t *new_job);
