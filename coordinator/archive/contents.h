/* The inputs from which an archive is written, apart from the progress and the lightmaps. */
#pragma once

#include "common/survey/survey.h"
#include "coordinator/atlas/unwrapped_scene.h"
#include "coordinator/groups/parts.h"
#include "coordinator/import/identity.h"
#include "coordinator/import/model/sides.h"
#include "kernels/guide_tables.h"

/* When the latest run began, and when its tracing began and ended, by clock_seconds. Each is 0 until then. */
struct timing {
    double start, trace_start, trace_end;
};

/* It owns nothing that it points to. */
struct archive_contents {
    struct imported_scene imported;
    struct identity identity;
    const struct sides *sides;
    const struct bake_parts *parts;
    const struct guide *guides; /* one for each part */
    const struct unwrapped_scene *unwrapped;
    const struct survey *survey;
    const struct warnings *warnings;
    const struct timing *timing;
    uint64_t preparing_rays; /* that the latest run traced for its guides, its groups' reach and to find changes */
};
