/* A wave is a set of paths that a device traces together. This is the layout of the pool of memory that holds them, and
 * all else that the host and the kernels must agree on. */
#pragma once

#include "kernels/ray.h"

enum { GROUP_SIZE = 128, GATHER_LANES = 32, SAMPLER_TEST_COUNT = 2 * GROUP_SIZE };

enum { START_ROUNDS = 2 };       /* paths that a work item starts */
enum { LEAST_ITEM_PATHS = 128 }; /* A wave has at most one item for so many paths of its pool's capacity. */

/* The pool is a structure of arrays: columns of `capacity` vec4 each. A ray queue is several columns. A path pushes at
 * most one ray to a queue in a bounce, so no queue can overflow. Continuation rays alternate between two queues. */
enum column {
    /* Within a queue: */
    COLUMN_ORIGIN = 0, /* w: t_max */
    COLUMN_DIRECTION,  /* w: the alpha seed */
    COLUMN_COLOUR,     /* w: the path's index */
    COLUMN_NORMAL,     /* w: the instance that the ray has hit; not in the queue of lights */
    PATH_COLUMNS,

    /* In the pool: */
    COLUMN_LIGHTS = 2 * PATH_COLUMNS,
    COLUMN_HIT = COLUMN_LIGHTS + COLUMN_NORMAL, /* by entry of the paths' queue: barycentrics, distance and leaf slot */
    COLUMN_WORDS,                               /* two columns, as eight columns of words: see enum word_column */
    COLUMN_DIRECT = COLUMN_WORDS + 2, /* by path, like the rest; written only if the path samples direct light */
    COLUMN_RADIANCE,                  /* along the path's first ray; w: the unit that it is counted in */
    COLUMN_AOVS,                      /* a struct path_aovs each; only there with layers or probes */
    ALL_COLUMNS = COLUMN_AOVS + 3,
};

/* Columns of 32-bit words, which are `capacity` words long. */
enum word_column {
    WORDS_ATTENUATED = 0,   /* one for each kind of queue: the entries whose rays passed something translucent */
    WORDS_ENTRY_MASKS = 2,  /* two: a uint2 for each first ray, from first_ray_entry_points */
    WORDS_GROUPS = 4,       /* the `passed_group` of each first ray, and later of each ray in the queue of lights */
    WORDS_ENTRY_POINTS = 5, /* the rest: a struct bvh_entry_points for each item */
    WORD_COLUMNS = 4 * (COLUMN_DIRECT - COLUMN_WORDS),
};

enum queue_kind { QUEUE_PATHS, QUEUE_LIGHTS, QUEUE_KINDS };

/* Each queue of each bounce has one, which is zero when a wave starts. Bounce 0 has no queue of lights, so its place
 * counts the shadow rays of start_paths. */
struct queue_counts {
    uint32_t pushed, taken;                   /* rays appended, and rays handed to warps */
    uint32_t attenuated;                      /* entries in WORDS_ATTENUATED */
    uint32_t cache_hits, steps, step_carries; /* the last counts 2^32 steps */
};

enum { ITEMS_PER_PATH_BITS = 43 }; /* fractional bits, enough to divide 2^27 paths exactly */

/* The parameters that change from one launch to the next. The paths of an item have consecutive indices. */
struct launch {
    uint64_t items_per_path; /* 1 / sample_count in fixed point, rounded up */
    uint32_t capacity;       /* of the pool, in paths */
    uint32_t item_count, first_sample, sample_count;
    uint32_t probes; /* whether the items are probes */
    uint32_t bounce;
    uint32_t queue;   /* for a kernel that takes either kind */
    struct view view; /* for culling */
};
