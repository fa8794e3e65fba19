/* Writes arrays, as chunks with checksums, and records, as attributes. */
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "common/memory.h"
#include "coordinator/archive/chunk_batch.h"
#include "coordinator/archive/h5_handle.h"
#include "coordinator/archive/strided.h"

enum { CHUNK_BYTES = 1 << 20, WRITEBACK_BYTES = 8 << 20 };

/* Chunks are whole rows, divided evenly because the last chunk is stored at full size. */
static size_t rows_per_chunk(struct h5_row row, size_t count)
{
    size_t chunk_count = count * h5_row_size(row) / CHUNK_BYTES + 1;
    return count ? (count + chunk_count - 1) / chunk_count : 1;
}

/* Returns the dataset, which the caller closes, or a negative number. */
static hid_t create_array(struct h5_file *h5, const char *name, struct h5_row row, size_t count,
                          struct h5_row chunk_row, size_t chunk_rows)
{
    hsize_t sizes[MOST_DIMENSIONS], chunk_sizes[MOST_DIMENSIONS];
    int rank = h5_shape_of(row, count, sizes);
    h5_shape_of(chunk_row, chunk_rows, chunk_sizes);
    hid_t type = h5_type_of(row), space = H5Screate_simple(rank, sizes, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, rank, chunk_sizes);
    H5Pset_fletcher32(creation);
    H5Pset_obj_track_times(creation, false);
    errno = 0;
    hid_t set = H5Dcreate2(h5->group, name, type, space, H5P_DEFAULT, creation, h5->set_access);
    h5_check_write(h5, set);
    H5Pclose(creation);
    H5Sclose(space);
    H5Tclose(type);
    return set;
}

/* Sets the disk to work without waiting for it, so that little is left for the flush. The flush reports any failure. */
static void start_writeback(struct h5_file *h5, size_t new_bytes)
{
    h5->dirty_bytes += new_bytes;
    if (h5->dirty_bytes < WRITEBACK_BYTES)
        return;
    sync_file_range(h5_descriptor_of(h5), 0, 0, SYNC_FILE_RANGE_WRITE);
    h5->dirty_bytes = 0;
}

/* Writes a chunk as HDF5's filter would leave it. Its size includes the checksum. */
static void write_chunk(struct h5_file *h5, hid_t set, size_t row, size_t column, const char *chunk, size_t size)
{
    errno = 0;
    h5_check_write(h5, H5Dwrite_chunk(set, H5P_DEFAULT, 0, (hsize_t[MOST_DIMENSIONS]){row, column}, size, chunk));
    start_writeback(h5, size);
    if (h5->cancelled && *h5->cancelled)
        h5_fail(h5, "the save was cancelled");
}

static hid_t open_array(struct h5_file *h5, const char *name)
{
    hid_t set = H5Dopen2(h5->group, name, h5->set_access);
    h5_check_write(h5, set);
    return set;
}

/* Writes the chunks that the step completes. */
static void write_rows(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows,
                       size_t stride, struct h5_step step)
{
    assert(h5->writing && step.done <= step.ready && step.ready <= count);
    if (h5->failed || (count && step.done == step.ready))
        return;
    hid_t set = step.done ? open_array(h5, name) : create_array(h5, name, row, count, row, rows_per_chunk(row, count));
    if (set < 0)
        return;
    size_t chunk_rows = rows_per_chunk(row, count);
    size_t end = step.ready == count ? count : step.ready / chunk_rows * chunk_rows;
    struct chunk_batch batch = {(char *)rows, count,      h5_row_size(row),
                                stride,       chunk_rows, .first_row = step.done / chunk_rows * chunk_rows};
    while (chunk_batch_next(&batch, h5->failed ? 0 : end)) {
        chunk_batch_pack(&batch);
        for (size_t i = 0; i < batch.count && !h5->failed; i++)
            write_chunk(h5, set, batch.first_row + i * chunk_rows, 0, chunk_batch_chunk(&batch, i),
                        chunk_batch_stored_size(&batch));
    }
    h5_check_write(h5, H5Dclose(set));
}

void h5_write_strided(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows,
                      size_t stride)
{
    write_rows(h5, name, row, count, rows, stride, (struct h5_step){0, count});
}

void h5_write_step(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows,
                   struct h5_step step)
{
    write_rows(h5, name, row, count, rows, h5_row_size(row), step);
}

void h5_write(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows)
{
    h5_write_strided(h5, name, row, count, rows, h5_row_size(row));
}

void h5_write_squares(struct h5_file *h5, const char *name, struct h5_row row, size_t count,
                      const struct h5_squares *squares)
{
    struct h5_row chunk_row = {row.element,
                               {squares->side < row.sizes[0] ? squares->side : row.sizes[0], row.sizes[1]}};
    size_t chunk_rows = squares->side < count ? squares->side : count, size = h5_row_size(chunk_row);
    size_t stride = size / chunk_row.sizes[0] * squares->side;
    hid_t set = h5->failed ? -1 : create_array(h5, name, row, count, chunk_row, chunk_rows);
    if (set < 0)
        return;
    char *chunk = reallocate(NULL, chunk_rows * size + sizeof(uint32_t), 1);
    for (size_t i = 0; i < squares->count && !h5->failed; i++) {
        copy_strided(chunk, size, (const char *)squares->pixels + i * squares->side * stride, stride, size, chunk_rows);
        chunk_add_checksum(chunk, chunk_rows * size);
        write_chunk(h5, set, squares->corners[i][1], squares->corners[i][0], chunk,
                    chunk_rows * size + sizeof(uint32_t));
    }
    free(chunk);
    h5_check_write(h5, H5Dclose(set));
}

void h5_write_record(struct h5_file *h5, const struct h5_field *fields, const void *record)
{
    assert(h5->writing);
    for (const struct h5_field *field = fields; field->name && !h5->failed; field++) {
        hid_t type = h5_type_of(field->row), space = H5Screate(H5S_SCALAR);
        hid_t attribute = H5Aexists(h5->group, field->name) > 0
                              ? H5Aopen(h5->group, field->name, H5P_DEFAULT)
                              : H5Acreate2(h5->group, field->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
        h5_check_write(h5, H5Awrite(attribute, type, (const char *)record + field->offset));
        h5_check_write(h5, H5Aclose(attribute));
        H5Sclose(space);
        H5Tclose(type);
    }
}

void h5_remove(struct h5_file *h5, const char *name)
{
    assert(h5->writing);
    if (!h5->failed)
        h5_check_write(h5, H5Ldelete(h5->group, name, h5->group_access));
}
