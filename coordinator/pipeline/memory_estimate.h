/* What a bake will take of memory and disk. */
#pragma once

#include "coordinator/archive/contents.h"

/* Estimates in bytes, at the peak. */
struct memory_estimate {
    double coordinator; /* rank 0, with its own worker */
    double worker;      /* any other rank */
    double archive;
};

/* Of a bake that has been prepared. */
struct memory_estimate memory_estimate_of(const struct archive_contents *contents);

/* Whether the process may have so much more than that estimate that it need not fear for its peak. */
bool memory_is_plentiful(const struct archive_contents *contents);

/* What is to be done with a bake. Preparing it, as `check` does, takes much less memory than baking it. */
enum memory_use { FOR_PREPARING, FOR_BAKING };

/* Of a bake that has its model, and so before any memory is taken for texels: fails if this process cannot have enough,
 * with the need and its likely cause. Either way, running out of memory from now on gives those too. */
bool memory_check_fits(const struct imported_scene *imported, enum memory_use use, struct error *error);

/* Estimates the texels before there is an atlas. It errs low. */
double foreseen_texel_count(const struct imported_scene *imported);
