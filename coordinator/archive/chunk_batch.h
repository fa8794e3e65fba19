/* Some consecutive chunks of an array, as the file stores them: whole rows, followed by their checksum. HDF5 reads and
 * writes on one thread, but the copies and checksums of a batch take all of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct chunk_batch {
    char *rows;                         /* of the whole array; borrowed. NULL if it is only verified. */
    size_t row_count, row_size, stride; /* the last two in bytes */
    size_t chunk_rows;

    size_t first_row, count; /* of the chunks that it holds now */
    char *chunks;            /* owned */
};

/* Moves on to the next chunks that begin before the row `end`. Returns false, and frees them, if there are none. */
bool chunk_batch_next(struct chunk_batch *batch, size_t end);

/* The size includes the checksum. */
size_t chunk_batch_stored_size(const struct chunk_batch *batch);
char *chunk_batch_chunk(const struct chunk_batch *batch, size_t index);

/* Fills the chunks from the rows. */
void chunk_batch_pack(struct chunk_batch *batch);

/* Fills the rows from the chunks, and returns whether they all match their checksums. */
bool chunk_batch_unpack(const struct chunk_batch *batch);

/* Appends the checksum of a chunk's first `size` bytes. */
void chunk_add_checksum(char *chunk, size_t size);
