/* Host memory that a device can copy to and from by itself, and a wave's texels in it. */
#pragma once

#include "worker/batch.h"
#include "worker/opencl/stream.h"

enum { STAGING_PARTS = 32 };

/* Start with a zeroed one, and use it again. */
struct staging {
    struct batch
        parts[STAGING_PARTS]; /* of a portion, found on all threads: a GPU uses texels faster than one finds them */
    cl_command_queue queue;   /* that mapped the buffer */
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

/* Takes the memory for a usual wave ahead of time, since that is slow. With a depot, only the one that stocks it needs
 * room for fragments. */
bool staging_prepare(struct staging *staging, const struct wave_stream *stream, bool with_fragments,
                     struct error *error);
/* A portion's items, with their fragments. */
bool staging_rasterise(struct staging *staging, const struct wave_stream *stream, const struct layout *layout,
                       const struct lease_chunk *chunk, struct error *error);

/* Likewise, but with none of the fragments if the stream's depot has them. */
bool staging_fill(struct staging *staging, const struct wave_stream *stream, const struct layout *layout,
                  const struct lease_chunk *chunk, struct error *error);
void staging_free(struct staging *staging);
