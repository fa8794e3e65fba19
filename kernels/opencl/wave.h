/* A wave: the paths that a device traces together, and the pool that holds them. The host's side of the kernels. */
#pragma once

#include "kernels/ray.h"

enum { GROUP_SIZE = 128, GATHER_LANES = 32, SAMPLER_TEST_COUNT = 2 * GROUP_SIZE };

enum { START_ROUNDS = 2 };       /* paths that a work item starts */
enum { LEAST_ITEM_PATHS = 128 }; /* of a pool's capacity, for each item that a wave may have */

/* A queue is columns of the pool, which are `capacity` vec4 long. A path pushes at most one ray to a queue in a
 * bounce, so none can overflow. The paths' own rays alternate between two queues. */
enum column {
    /* Within a queue: */
    COLUMN_ORIGIN = 0, /* w: reach */
    COLUMN_DIRECTION,  /* w: key */
    COLUMN_COLOUR,     /* w: path */
    COLUMN_NORMAL,     /* not in the queue of lights */
    PATH_COLUMNS,

    /* In the pool: */
    COLUMN_LIGHTS = 2 * PATH_COLUMNS,
    COLUMN_HIT = COLUMN_LIGHTS + COLUMN_NORMAL, /* by entry of the paths' queue: weights, distance and leaf slot */
    COLUMN_WORDS,                               /* two columns, as eight columns of words: see enum word_column */
    COLUMN_DIRECT = COLUMN_WORDS + 2,           /* by path, as the rest; only for those that sample direct light */
    COLUMN_RADIANCE,                            /* w: the unit that it is counted in */
    COLUMN_AOVS,                                /* a struct path_aovs each; only there with layers or probes */
    ALL_COLUMNS = COLUMN_AOVS + 3,
};

/* Columns of 32-bit words, which are `capacity` words long. */
enum word_column {
    WORDS_ATTENUATED = 0,   /* one for each kind of queue: the entries whose rays passed something translucent */
    WORDS_ENTRY_MASKS = 2,  /* two: a uint2 for each first ray, from first_ray_entry_points */
    WORDS_GROUPS = 4,       /* for each first ray, the level of detail that it passes through */
    WORDS_ENTRY_POINTS = 5, /* the rest: a struct bvh_entry_points for each item */
    WORD_COLUMNS = 4 * (COLUMN_DIRECT - COLUMN_WORDS),
};

enum queue_kind { QUEUE_PATHS, QUEUE_LIGHTS, QUEUE_KINDS };

/* One for each bounce, zero at a wave's start. The first has the expansion's counts in place of a queue of lights. */
struct queue_counts {
    uint32_t pushed, taken, attenuated;
    uint32_t cache_hits, steps, step_carries; /* the last counts 2^32 steps */
};

enum { ITEMS_PER_PATH_BITS = 43 }; /* of fraction: enough to divide 2^27 paths exactly */

/* What a launch is for. The paths of an item follow each other. */
struct launch {
    uint64_t items_per_path; /* one over sample_count, rounded up */
    uint32_t capacity;
    uint32_t item_count, first_sample, sample_count;
    uint32_t probes; /* whether the items are */
    uint32_t bounce;
    uint32_t queue;
    struct view view;
};
