/* What the pipeline's own files share. */
#pragma once

#include <string.h>
#include <xxhash.h>

#include "coordinator/pipeline/pipeline.h"

static inline uint64_t key_with(uint64_t key, const void *data, size_t size)
{
    return XXH3_64bits_withSeed(data, size, key);
}

static inline uint64_t key_with_text(uint64_t key, const char *text)
{
    return key_with(key, text, strlen(text));
}

static inline uint64_t identity_key(const struct identity *identity)
{
    return key_with(0, identity, sizeof *identity);
}

/* Gets a stage whose `inputs` are the pipeline's earlier results. */
static inline void *pipeline_get(struct pipeline *pipeline, const struct stage *stage, uint64_t key,
                                 struct error *error)
{
    return stage_get(&pipeline->references, stage, key, pipeline, &pipeline->warnings, error);
}

/* The archive that the sums with this identity were resumed from: "" if they began in this process, and NULL if the
 * cache has none. */
const char *progress_origin(struct stage_cache *cache, const struct identity *identity);

struct archive *pipeline_open_archive(const struct pipeline *pipeline, struct error *error);

/* The unwrap, the survey, the diagnosis and the finishing share one BVH, which the first that needs it builds.
 * `context` is the pipeline. */
const struct occluders *pipeline_occluders(void *context, struct error *error);

/* It may return while the survey is under way. */
bool pipeline_survey(struct pipeline *pipeline, struct error *error);
