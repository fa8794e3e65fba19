/* Turns the job's environment into the flat scene's sky. */
#pragma once

#include "coordinator/import/flat/texture_cache.h"
#include "coordinator/job/job.h"

bool sky_is_given(const struct job_environment *environment);

/* The sky stays black if the job gives no environment. */
bool sky_load(const struct job_environment *environment, struct scene *scene, struct texture_cache *texture_cache,
              struct warnings *warnings, struct error *error);
