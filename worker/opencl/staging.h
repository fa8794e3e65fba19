/* Pinned host memory, which a device can copy to and from by itself. It holds one wave's input and output. */
#pragma once

#include "worker/batch.h"
#include "worker/opencl/stream.h"

enum { STAGING_PARTS = 32 };

/* Start with a zeroed one. It can be reused for one wave after another. */
struct staging {
    /* A chunk is rasterised in parts on all threads, since a GPU traces texels faster than one thread makes them. */
    struct batch parts[STAGING_PARTS];

    cl_command_queue queue; /* that mapped the buffer */
    cl_mem buffer;
    void *memory;
    size_t size;

    /* In that memory: */
    struct batch_item *items;
    struct fragment *fragments;
    void *answer;
    struct queue_counts *counts;
    size_t fragment_count;
};

/* Allocates the memory for a usual wave ahead of time, since pinning is slow. With a fragment cache, only the staging
 * memory that fills the cache needs room for fragments. */
bool staging_prepare(struct staging *staging, const struct wave_stream *stream, bool with_fragments,
                     struct error *error);

/* Rasterises a chunk's texels into items and fragments. */
bool staging_rasterise(struct staging *staging, const struct wave_stream *stream, const struct layout *layout,
                       const struct lease_chunk *chunk, struct error *error);

/* Likewise, but if the stream's fragment cache is filled, the items refer to that, and no fragments are staged. */
bool staging_fill(struct staging *staging, const struct wave_stream *stream, const struct layout *layout,
                  const struct lease_chunk *chunk, struct error *error);
void staging_free(struct staging *staging);
