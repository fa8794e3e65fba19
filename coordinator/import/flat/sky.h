/* The job's environment as the flat scene's sky. */
#pragma once

#include "coordinator/import/flat/texture_cache.h"
#include "coordinator/job/job.h"

bool sky_is_given(const struct job_environment *environment);

/* Black if none is given. */
bool sky_load(const struct job_environment *environment, struct scene *scene, struct texture_cache *texture_cache,
              struct warnings *warnings, struct error *error);
