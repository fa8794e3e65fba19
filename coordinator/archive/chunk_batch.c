#include "coordinator/archive/chunk_batch.h"

#include <stdatomic.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/archive/fletcher32.h"
#include "coordinator/archive/strided.h"

enum { BATCH_BYTES = 16 << 20 };

static size_t data_size(const struct chunk_batch *batch)
{
    return batch->chunk_rows * batch->row_size;
}

size_t chunk_batch_stored_size(const struct chunk_batch *batch)
{
    return data_size(batch) + sizeof(uint32_t);
}

char *chunk_batch_chunk(const struct chunk_batch *batch, size_t index)
{
    return batch->chunks + index * chunk_batch_stored_size(batch);
}

/* No batch is larger than the first. */
bool chunk_batch_next(struct chunk_batch *batch, size_t end)
{
    batch->first_row += batch->count * batch->chunk_rows;
    if (batch->first_row >= end) {
        free(batch->chunks);
        return false;
    }
    size_t left = (end - batch->first_row - 1) / batch->chunk_rows + 1;
    size_t most = BATCH_BYTES / chunk_batch_stored_size(batch) + 1;
    batch->count = left < most ? left : most;
    if (!batch->chunks)
        batch->chunks = reallocate(NULL, batch->count, chunk_batch_stored_size(batch));
    return true;
}

/* Returns where a chunk's rows are in memory, and gives how many of them the array has. */
static char *rows_of_chunk(const struct chunk_batch *batch, size_t index, size_t *used)
{
    size_t first = batch->first_row + index * batch->chunk_rows;
    *used = batch->row_count - first < batch->chunk_rows ? batch->row_count - first : batch->chunk_rows;
    return batch->rows + first * batch->stride;
}

void chunk_add_checksum(char *chunk, size_t size)
{
    uint32_t checksum = fletcher32(chunk, size);
    memcpy(chunk + size, &checksum, sizeof checksum);
}

static void pack_chunks(void *context, size_t first, size_t end)
{
    const struct chunk_batch *batch = context;
    for (size_t i = first, used, size = batch->row_size; i < end; i++) {
        const char *rows = rows_of_chunk(batch, i, &used);
        char *chunk = chunk_batch_chunk(batch, i);
        copy_strided(chunk, size, rows, batch->stride, size, used);
        memset(chunk + used * size, 0, (batch->chunk_rows - used) * size);
        chunk_add_checksum(chunk, data_size(batch));
    }
}

void chunk_batch_pack(struct chunk_batch *batch)
{
    parallel_for(batch->count, 1, pack_chunks, batch);
}

struct unpacking {
    const struct chunk_batch *batch;
    atomic_bool is_damaged;
};

static void unpack_chunks(void *context, size_t first, size_t end)
{
    struct unpacking *unpacking = context;
    const struct chunk_batch *batch = unpacking->batch;
    for (size_t i = first, used, size = data_size(batch); i < end; i++) {
        const char *chunk = chunk_batch_chunk(batch, i);
        if (memcmp(chunk + size, &(uint32_t){fletcher32(chunk, size)}, sizeof(uint32_t)) != 0)
            unpacking->is_damaged = true;
        if (!batch->rows)
            continue;
        char *rows = rows_of_chunk(batch, i, &used);
        copy_strided(rows, batch->stride, chunk, batch->row_size, batch->row_size, used);
    }
}

bool chunk_batch_unpack(const struct chunk_batch *batch)
{
    struct unpacking unpacking = {batch, false};
    parallel_for(batch->count, 1, unpack_chunks, &unpacking);
    return !unpacking.is_damaged;
}
