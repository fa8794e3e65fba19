#include "worker/opencl/staging.h"

#include <assert.h>
#include <string.h>

#include "common/parallel.h"

struct staging_job {
    struct staging *staging;
    const struct layout *layout;
    const struct lease_chunk *chunk;
    uint32_t seed;
    size_t part_size;
};

static void release_memory(struct staging *staging)
{
    if (staging->memory)
        clEnqueueUnmapMemObject(staging->queue, staging->buffer, staging->memory, 0, NULL, NULL);
    release_buffer(&staging->buffer);
    staging->memory = NULL;
    staging->size = 0;
}

/* Grows the memory if need be, and divides it among the items, fragments, answer and counts. */
static bool map_memory(struct staging *staging, const struct wave_stream *stream, size_t item_count, size_t answer_size,
                       struct error *error)
{
    size_t answer_start = item_count * sizeof *staging->items + staging->fragment_count * sizeof *staging->fragments;
    size_t counts_start = answer_start + (answer_size / sizeof(vec4) + 1) * sizeof(vec4);
    size_t size = counts_start + counts_size(stream->world);
    cl_int code = CL_SUCCESS;
    if (size > staging->size) {
        size += staging->size / 2;
        release_memory(staging);
        staging->queue = stream->queue;
        staging->buffer = clCreateBuffer(stream->scene->context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &code);
        if (staging->buffer)
            staging->memory = clEnqueueMapBuffer(stream->queue, staging->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                                 size, 0, NULL, NULL, &code);
        staging->size = staging->memory ? size : 0;
    }
    if (!device_check(&stream->scene->device, code, "making room for a wave's texels", error))
        return false;
    staging->items = staging->memory;
    staging->fragments = (struct fragment *)(staging->items + item_count);
    staging->answer = (char *)staging->memory + answer_start;
    staging->counts = (struct queue_counts *)((char *)staging->memory + counts_start);
    return true;
}

bool staging_prepare(struct staging *staging, const struct wave_stream *stream, bool with_fragments,
                     struct error *error)
{
    struct lease_spec usual = {.kind = LEASE_TEXELS, .item_count = stream->limit.items};
    staging->fragment_count = with_fragments ? (size_t)USUAL_FRAGMENTS * usual.item_count : 0;
    return map_memory(staging, stream, usual.item_count,
                      lease_answer_size(&usual, stream->world->scene.settings.layers), error);
}

static void rasterise_part(void *context, size_t first, size_t end)
{
    const struct staging_job *job = context;
    batch_fill(&job->staging->parts[first / job->part_size], job->layout, job->seed, job->chunk->spec.kind,
               job->chunk->items + first, end - first);
}

static void copy_part(void *context, size_t first, size_t end)
{
    const struct staging_job *job = context;
    struct staging *staging = job->staging;
    const struct batch *part = staging->parts;
    size_t fragments_before = 0;
    for (; part < staging->parts + first / job->part_size; part++)
        fragments_before += part->fragment_count;
    if (part->fragment_count)
        memcpy(staging->fragments + fragments_before, part->fragments, part->fragment_count * sizeof *part->fragments);
    for (size_t i = first; i < end; i++) {
        struct batch_item item = part->items[i - first];
        item.first += fragments_before;
        staging->items[i] = item;
    }
}

bool staging_rasterise(struct staging *staging, const struct wave_stream *stream, const struct layout *layout,
                       const struct lease_chunk *chunk, struct error *error)
{
    const struct settings *settings = &stream->world->scene.settings;
    size_t count = chunk->spec.item_count;
    struct staging_job job = {staging, layout, chunk, settings->seed, count / STAGING_PARTS + 4 * TILE_AREA};
    assert(count <= job.part_size * STAGING_PARTS);
    parallel_for(count, job.part_size, rasterise_part, &job);
    staging->fragment_count = 0;
    for (size_t part = 0; part * job.part_size < count; part++)
        staging->fragment_count += staging->parts[part].fragment_count;
    if (!map_memory(staging, stream, count, lease_answer_size(&chunk->spec, settings->layers), error))
        return false;
    parallel_for(count, job.part_size, copy_part, &job);
    return true;
}

bool staging_fill(struct staging *staging, const struct wave_stream *stream, const struct layout *layout,
                  const struct lease_chunk *chunk, struct error *error)
{
    const struct settings *settings = &stream->world->scene.settings;
    if (!stream->fragment_cache->fragments || chunk->spec.kind == LEASE_PROBES)
        return staging_rasterise(staging, stream, layout, chunk, error);
    staging->fragment_count = 0;
    if (!map_memory(staging, stream, chunk->spec.item_count, lease_answer_size(&chunk->spec, settings->layers), error))
        return false;
    fragment_cache_list_items(stream->fragment_cache, settings->seed, chunk, staging->items);
    return true;
}

void staging_free(struct staging *staging)
{
    release_memory(staging);
    for (int i = 0; i < STAGING_PARTS; i++)
        batch_free(&staging->parts[i]);
}
