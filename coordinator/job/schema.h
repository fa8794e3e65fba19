/* The schema lists every key of a job, with its range and default. */
#pragma once

#include "coordinator/job/job.h"
#include "coordinator/job/keys.h"

extern const struct job job_initial;
extern const struct job_key job_keys[];
