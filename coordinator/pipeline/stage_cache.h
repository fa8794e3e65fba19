/* The results of stages, each under a hash of its inputs. A result is computed once, shared by all who ask for the same
 * key, and freed when the last of them lets it go. Any thread may use the cache. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "common/log.h"
#include "common/stage_clock.h"

struct stage {
    size_t result_size;

    /* Fills a zeroed result. It may point into another stage's result only if that one's key went into its own. */
    bool (*run)(void *inputs, void *result, struct warnings *warnings, struct error *error);

    /* Frees what the result owns, even if `run` failed part of the way. */
    void (*release)(void *result);

    enum timed_stage clock; /* that `run` is timed on, or UNTIMED if it starts its own clocks */
};

struct stage_cache {
    pthread_mutex_t lock;
    struct cached_result *newest;
};

#define STAGE_CACHE_EMPTY ((struct stage_cache){.lock = PTHREAD_MUTEX_INITIALIZER})

/* The results that one user of a cache holds. */
struct stage_references {
    struct stage_cache *cache;
    struct cached_result **results; /* owned; oldest first */
    size_t count;
};

/* Looks the key up, and runs the stage if it is not there. Either way the stage's warnings are added to `warnings`.
 * NULL on failure. No two threads may ask for a missing key at once. */
void *stage_get(struct stage_references *references, const struct stage *stage, uint64_t key, void *inputs,
                struct warnings *warnings, struct error *error);

/* These take no reference, so the result lasts only as long as its holders keep it. NULL if there is none. */
const void *stage_find(struct stage_cache *cache, const struct stage *stage, uint64_t key);
const void *stage_newest(struct stage_cache *cache, const struct stage *stage);

/* Lets go of all the results, the newest first. */
void stage_release_all(struct stage_references *references);
