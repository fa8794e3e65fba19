/* Reads and verifies arrays and records. Each is checked first, since the file may be damaged. */
#include <string.h>

#include "common/memory.h"
#include "coordinator/archive/chunk_batch.h"
#include "coordinator/archive/h5_handle.h"
#include "coordinator/archive/strided.h"

/* A dataset that is open for reading. */
struct h5_dataset {
    hid_t set, type, space;
    int rank;
    hsize_t sizes[H5S_MAX_RANK];
};

static bool is_plain(hid_t type)
{
    H5T_class_t kind = H5Tget_class(type);
    return kind == H5T_INTEGER || kind == H5T_FLOAT || (kind == H5T_STRING && !H5Tis_variable_str(type));
}

/* Only chunks can have checksums, so this also keeps out arrays whose data lies in other files. */
static bool has_checksums(hid_t set)
{
    hid_t creation = H5Dget_create_plist(set);
    bool has = H5Pget_layout(creation) == H5D_CHUNKED
               && H5Pget_filter_by_id2(creation, H5Z_FILTER_FLETCHER32, NULL, NULL, NULL, 0, NULL, NULL) >= 0;
    H5Pclose(creation);
    return has;
}

static double array_bytes(const struct h5_dataset *array)
{
    double bytes = (double)H5Tget_size(array->type);
    for (int i = 0; i < array->rank; i++)
        bytes *= (double)array->sizes[i];
    return bytes;
}

/* Close the array whatever this returns. */
static bool array_open(struct h5_file *h5, const char *name, struct h5_dataset *array)
{
    *array = (struct h5_dataset){.set = h5->failed ? -1 : H5Dopen2(h5->group, name, h5->set_access)};
    if (array->set < 0)
        return h5_fail_damaged(h5, name, "cannot be read");
    array->type = H5Dget_type(array->set);
    array->space = H5Dget_space(array->set);
    array->rank = H5Sget_simple_extent_dims(array->space, array->sizes, NULL);
    if (array->rank < 1 || !is_plain(array->type) || !has_checksums(array->set))
        return h5_fail_damaged(h5, name, "is not a plain array with checksums");
    if (array_bytes(array) > (double)h5->file_size || array->sizes[0] > h5->file_size)
        return h5_fail_damaged(h5, name, "is larger than the file");
    return true;
}

static void array_close(const struct h5_dataset *array)
{
    if (array->set < 0)
        return;
    H5Sclose(array->space);
    H5Tclose(array->type);
    H5Dclose(array->set);
}

/* Returns how many rows a chunk has if the array is stored as h5_write stores one of several chunks, and otherwise 0.
 */
static size_t rows_in_plain_chunks(const struct h5_dataset *array)
{
    hsize_t sizes[H5S_MAX_RANK];
    hid_t creation = H5Dget_create_plist(array->set);
    bool plain = H5Pget_nfilters(creation) == 1 && H5Pget_chunk(creation, array->rank, sizes) == array->rank
                 && memcmp(sizes + 1, array->sizes + 1, (array->rank - 1) * sizeof *sizes) == 0
                 && sizes[0] < array->sizes[0];
    H5Pclose(creation);
    return plain ? sizes[0] : 0;
}

/* The size includes the checksum. */
static bool read_chunk(hid_t set, size_t row, char *chunk, size_t size)
{
    const hsize_t corner[H5S_MAX_RANK] = {row};
    hsize_t stored_size;
    uint32_t skipped_filters;
    return H5Dget_chunk_storage_size(set, corner, &stored_size) >= 0 && stored_size == size
           && H5Dread_chunk(set, H5P_DEFAULT, corner, &skipped_filters, chunk) >= 0 && !skipped_filters;
}

static size_t row_size_of(const struct h5_dataset *array)
{
    return array->sizes[0] ? (size_t)array_bytes(array) / array->sizes[0] : 0;
}

/* Reads past HDF5's filter, whose checksum is slow. If it returns false, the array is damaged or is stored in another
 * way, and H5Dread can tell which. */
static bool read_plain_chunks(const struct h5_dataset *array, void *rows, size_t stride)
{
    struct chunk_batch batch = {rows, array->sizes[0], row_size_of(array), stride,
                                .chunk_rows = rows_in_plain_chunks(array)};
    bool read = batch.chunk_rows > 0;
    while (chunk_batch_next(&batch, read ? batch.row_count : 0)) {
        for (size_t i = 0; read && i < batch.count; i++)
            read = read_chunk(array->set, batch.first_row + i * batch.chunk_rows, chunk_batch_chunk(&batch, i),
                              chunk_batch_stored_size(&batch));
        read = read && chunk_batch_unpack(&batch);
    }
    return read;
}

/* `type` has the size of the array's own. With NULL for `rows` it only verifies. */
static bool array_read(struct h5_file *h5, const char *name, const struct h5_dataset *array, hid_t type, void *rows,
                       size_t stride)
{
    if (H5Tequal(array->type, type) > 0 && read_plain_chunks(array, rows, stride))
        return true;
    size_t count = array->sizes[0], size = row_size_of(array);
    char *packed = rows && stride == size ? rows : allocate(count, size ? size : 1);
    bool read = H5Dread(array->set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, packed) >= 0;
    if (packed != rows) {
        copy_strided(rows, stride, packed, size, size, rows && read ? count : 0);
        free(packed);
    }
    return read || h5_fail_damaged(h5, name, "does not match its checksum");
}

size_t h5_count(struct h5_file *h5, const char *name)
{
    struct h5_dataset array;
    size_t count = array_open(h5, name, &array) ? array.sizes[0] : 0;
    array_close(&array);
    return count;
}

size_t h5_text_size(struct h5_file *h5, const char *name)
{
    struct h5_dataset array;
    size_t size = array_open(h5, name, &array) ? H5Tget_size(array.type) : 1;
    array_close(&array);
    return size;
}

static bool array_fits(const struct h5_dataset *array, struct h5_row row, size_t count, hid_t type)
{
    hsize_t sizes[MOST_DIMENSIONS];
    return h5_shape_of(row, count, sizes) == array->rank
           && memcmp(sizes, array->sizes, array->rank * sizeof *sizes) == 0
           && H5Tget_class(array->type) == H5Tget_class(type) && H5Tget_size(array->type) == H5Tget_size(type);
}

/* Allocates the rows if `*rows` is NULL, but only once the array is known to be that long. */
static bool read_rows(struct h5_file *h5, const char *name, struct h5_row row, size_t count, char **rows, size_t stride)
{
    struct h5_dataset array;
    hid_t type = h5_type_of(row);
    bool read = array_open(h5, name, &array)
                && (array_fits(&array, row, count, type) || h5_fail_damaged(h5, name, "has the wrong type or shape"));
    if (read && !*rows)
        *rows = allocate(count, stride);
    read = read && array_read(h5, name, &array, type, *rows, stride);
    for (size_t i = 0; read && *rows && row.element == ELEMENT_TEXT && i < count; i++)
        (*rows)[i * stride + row.sizes[0] - 1] = 0;
    array_close(&array);
    H5Tclose(type);
    return read;
}

void *h5_read(struct h5_file *h5, const char *name, struct h5_row row, size_t count)
{
    char *rows = NULL;
    if (read_rows(h5, name, row, count, &rows, h5_row_size(row)))
        return rows;
    free(rows);
    return NULL;
}

void h5_read_strided(struct h5_file *h5, const char *name, struct h5_row row, size_t count, void *rows, size_t stride)
{
    read_rows(h5, name, row, count, &(char *){rows}, stride);
}

static bool read_attribute(hid_t attribute, struct h5_row row, char *value)
{
    hid_t type = h5_type_of(row), stored_type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    bool read =
        is_plain(stored_type) && H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
    if (row.element == ELEMENT_TEXT)
        value[row.sizes[0] - 1] = 0;
    H5Sclose(space);
    H5Tclose(stored_type);
    H5Tclose(type);
    return read;
}

void h5_read_record(struct h5_file *h5, const struct h5_field *fields, void *record)
{
    for (const struct h5_field *field = fields; field->name && !h5->failed; field++) {
        hid_t attribute = H5Aopen(h5->group, field->name, H5P_DEFAULT);
        if (attribute < 0 || !read_attribute(attribute, field->row, (char *)record + field->offset))
            h5_fail_damaged(h5, field->name, "cannot be read");
        H5Aclose(attribute);
    }
}

static herr_t verify_link(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    struct h5_file *h5 = context;
    hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(root, name, h5->set_access) : -1;
    if (object < 0)
        return -1;
    if (H5Iget_type(object) == H5I_DATASET) {
        struct h5_dataset array;
        if (array_open(h5, name, &array))
            array_read(h5, name, &array, array.type, NULL, 0);
        array_close(&array);
    }
    H5Oclose(object);
    return h5->failed ? -1 : 0;
}

void h5_verify(struct h5_file *h5)
{
    h5_enter_group(h5, "/");
    if (!h5->failed && H5Lvisit(h5->group, H5_INDEX_NAME, H5_ITER_NATIVE, verify_link, h5) < 0)
        h5_fail_damaged(h5, "", "cannot be read");
}
