/* A small scene for tests of everything but the light itself. */
#pragma once

#include <string.h>

#include "tests/support/baked.h"

enum { STOPPED = 75 };

/* Bakes on the CPU. The job is followed by the archive and any further flags. */
#define BAKE_WORDS(job, ...) "bake", job, "--device", "cpu", "-o", __VA_ARGS__
#define BAKE(job, ...) RUN(LIGHTFARM, BAKE_WORDS(job, __VA_ARGS__))

#define ENDLESS "samples: 16777216\n"

/* A floor 2 units wide, two instances of a crate, and a lamp. Returns the file's path. */
const char *small_scene(const char *name, float candela);

/* A job for it, at 8 texels a unit; the keys are test_job's. */
const char *small_job(const char *keys);

/* Returns the digest of an undisturbed bake of the job. */
json_t *undisturbed_info(const char *job);

/* The paths that the latest run added. */
double latest_paths(const json_t *info);

#define CHECK_SAME_DIGEST(info, wanted) \
    CHECK_THAT(strcmp(info_digest(info), info_digest(wanted)) == 0, "%s and %s differ in digest", #info, #wanted)

bool same_irradiance(const struct baked *a, const struct baked *b);
bool file_holds(const char *path, struct bytes bytes);

/* Returns whether a lock file or a temporary file is left in the test's folder. */
bool litter_is_left(void);

/* Waits until a bake under --watch has finished that many times. */
void await_rests(struct command *bake, unsigned wanted);
