/* What a bake will take of memory and disk. */
#pragma once

#include "coordinator/bake.h"

/* Estimates in bytes, at the peak. */
struct needs {
    double coordinator; /* rank 0, with its own worker */
    double worker;      /* any other rank */
    double archive;
};

/* Of a bake that has been prepared. */
struct needs needs_of(const struct bake *bake);
