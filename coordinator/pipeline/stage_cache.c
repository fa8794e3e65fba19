#include "coordinator/pipeline/stage_cache.h"

#include <assert.h>

#include "common/memory.h"

struct cached_result {
    struct cached_result *older;
    const struct stage *stage;
    uint64_t key;
    size_t holders;
    void *value;              /* owned */
    struct warnings warnings; /* that the stage gave */
};

/* The caller holds the lock. `key` is NULL for any. */
static struct cached_result *find_result(const struct stage_cache *cache, const struct stage *stage,
                                         const uint64_t *key)
{
    struct cached_result *result = cache->newest;
    while (result && (result->stage != stage || (key && result->key != *key)))
        result = result->older;
    return result;
}

static void destroy_result(struct cached_result *result)
{
    result->stage->release(result->value);
    warnings_free(&result->warnings);
    free(result->value);
    free(result);
}

/* Adds a reference to the result under the key. If there is none, `computed` becomes that, unless it is NULL. */
static struct cached_result *hold(struct stage_references *references, const struct stage *stage, uint64_t key,
                                  struct cached_result *computed)
{
    struct stage_cache *cache = references->cache;
    pthread_mutex_lock(&cache->lock);
    struct cached_result *result = find_result(cache, stage, &key);
    assert(!(result && computed));
    if (computed) {
        computed->older = cache->newest;
        cache->newest = result = computed;
    }
    if (result) {
        result->holders++;
        APPEND(references->results, references->count, result);
    }
    pthread_mutex_unlock(&cache->lock);
    return result;
}

void *stage_get(struct stage_references *references, const struct stage *stage, uint64_t key, void *inputs,
                struct warnings *warnings, struct error *error)
{
    struct cached_result *result = hold(references, stage, key, NULL);
    if (result) {
        warnings_add_all(warnings, &result->warnings);
        return result->value;
    }
    result = allocate(1, sizeof *result);
    *result = (struct cached_result){
        .stage = stage, .key = key, .value = allocate(1, stage->result_size), .warnings.quiet = true};
    stage_clock_start(stage->clock);
    bool computed = stage->run(inputs, result->value, &result->warnings, error);
    stage_clock_stop(stage->clock);
    warnings_add_all(warnings, &result->warnings);
    if (computed)
        return hold(references, stage, key, result)->value;
    destroy_result(result);
    return NULL;
}

static const void *peek(struct stage_cache *cache, const struct stage *stage, const uint64_t *key)
{
    pthread_mutex_lock(&cache->lock);
    const struct cached_result *result = find_result(cache, stage, key);
    pthread_mutex_unlock(&cache->lock);
    return result ? result->value : NULL;
}

const void *stage_find(struct stage_cache *cache, const struct stage *stage, uint64_t key)
{
    return peek(cache, stage, &key);
}

const void *stage_newest(struct stage_cache *cache, const struct stage *stage)
{
    return peek(cache, stage, NULL);
}

/* Returns whether that was the last reference, in which case the result has left the cache. */
static bool let_go(struct stage_cache *cache, struct cached_result *result)
{
    pthread_mutex_lock(&cache->lock);
    assert(result->holders > 0);
    bool last = --result->holders == 0;
    struct cached_result **link = &cache->newest;
    while (last && *link != result)
        link = &(*link)->older;
    if (last)
        *link = result->older;
    pthread_mutex_unlock(&cache->lock);
    return last;
}

void stage_release_all(struct stage_references *references)
{
    while (references->count) {
        struct cached_result *result = references->results[--references->count];
        if (let_go(references->cache, result))
            destroy_result(result);
    }
    free(references->results);
    references->results = NULL;
}
