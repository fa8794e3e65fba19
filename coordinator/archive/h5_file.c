#include "coordinator/archive/h5_file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <hdf5.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "coordinator/archive/fletcher32.h"
#include "coordinator/archive/strided.h"

enum { CHUNK_BYTES = 1 << 20, WRITEBACK_BYTES = 8 << 20, MOST_DIMENSIONS = 3 };

struct h5_file {
    hid_t file, group;
    hid_t group_access, set_access; /* neither follows a link to another file */
    char *name;
    char root[128], place[256]; /* as h5_set_root left it; the group's whole path */
    size_t file_size;           /* when reading; no array in the file can be larger */
    bool writing, failed;
    struct error *error;

    /* When writing: */
    size_t dirty_bytes;           /* written since the disk was last given work */
    const atomic_bool *cancelled; /* or NULL */
};

/* A dataset that is open for reading. */
struct h5_dataset {
    hid_t set, type, space;
    int rank;
    hsize_t sizes[H5S_MAX_RANK];
};

size_t h5_row_size(struct h5_row row)
{
    static const size_t element_sizes[] = {[ELEMENT_U8] = 1,  [ELEMENT_U16] = 2, [ELEMENT_U32] = 4, [ELEMENT_I32] = 4,
                                           [ELEMENT_U64] = 8, [ELEMENT_F32] = 4, [ELEMENT_F64] = 8, [ELEMENT_TEXT] = 1};
    return element_sizes[row.element] * (row.sizes[0] ? row.sizes[0] : 1) * (row.sizes[1] ? row.sizes[1] : 1);
}

/* The caller closes it. */
static hid_t type_of(struct h5_row row)
{
    assert(row.element != ELEMENT_TEXT || row.sizes[0] > 0);
    const hid_t types[] = {
        [ELEMENT_U8] = H5T_NATIVE_UINT8,   [ELEMENT_U16] = H5T_NATIVE_UINT16, [ELEMENT_U32] = H5T_NATIVE_UINT32,
        [ELEMENT_I32] = H5T_NATIVE_INT32,  [ELEMENT_U64] = H5T_NATIVE_UINT64, [ELEMENT_F32] = H5T_NATIVE_FLOAT,
        [ELEMENT_F64] = H5T_NATIVE_DOUBLE, [ELEMENT_TEXT] = H5T_C_S1};
    hid_t type = H5Tcopy(types[row.element]);
    if (row.element == ELEMENT_TEXT) {
        H5Tset_size(type, row.sizes[0]);
        H5Tset_cset(type, H5T_CSET_UTF8);
    }
    return type;
}

/* Returns the rank. */
static int shape_of(struct h5_row row, size_t count, hsize_t sizes[MOST_DIMENSIONS])
{
    assert(row.sizes[0] || !row.sizes[1]);
    sizes[0] = count, sizes[1] = row.sizes[0], sizes[2] = row.sizes[1];
    return row.element == ELEMENT_TEXT ? 1 : 1 + (row.sizes[0] > 0) + (row.sizes[1] > 0);
}

void h5_fail(struct h5_file *h5, const char *format, ...)
{
    if (h5->failed)
        return;
    char reason[sizeof h5->error->message];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    error_set(h5->error, FAULT_INPUT, "%s: %s", h5->name, reason);
    h5->failed = true;
}

bool h5_fail_damaged(struct h5_file *h5, const char *name, const char *fault)
{
    h5_fail(h5, "the archive is damaged: %s/%s %s; restore a copy, or move it away", h5->place[1] ? h5->place : "",
            name, fault);
    return false;
}

/* HDF5 puts the time in its message, which changes errno on a system without /etc/localtime. The message has the
 * earlier value. */
static herr_t find_errno(unsigned depth, const H5E_error2_t *entry, void *reason)
{
    (void)depth;
    const char *text = entry->desc ? strstr(entry->desc, ", errno = ") : NULL;
    if (text)
        *(int *)reason = (int)strtol(text + strlen(", errno = "), NULL, 10);
    return text != NULL;
}

/* Checks the result of an HDF5 call that writes. On a full disk, any one of them may be the only one to fail. */
static void check_write(struct h5_file *h5, hid_t result)
{
    if (result >= 0 || h5->failed)
        return;
    int reason = errno;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, find_errno, &reason);
    error_set(h5->error, FAULT_SYSTEM, "%s: cannot be written: %s", h5->name, strerror(reason ? reason : EIO));
    h5->failed = true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the library's signature */
static herr_t refuse_link(const char *file, const char *group, const char *other_file, const char *object,
                          unsigned *flags, hid_t access, void *context)
{
    (void)file, (void)group, (void)other_file, (void)object, (void)flags, (void)access, (void)context;
    return -1;
}

/* Turns off HDF5's own error messages. The setting is per thread, and a file may pass from one thread to another. */
static void silence_hdf5(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

/* `access` is for opening the file, and the caller closes it. */
static struct h5_file *h5_begin(const char *name, hid_t *access, struct error *error)
{
    H5dont_atexit(); /* The library's own clean-up crashes after a failed close. */
    silence_hdf5();
    H5PLset_loading_state(0);
    *access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(*access, false, true); /* An archive never changes once it has its final name. */

    struct h5_file *h5 = allocate(1, sizeof *h5);
    *h5 = (struct h5_file){.file = -1, .group = -1, .name = text_format("%s", name), .error = error};
    h5->group_access = H5Pcreate(H5P_GROUP_ACCESS);
    h5->set_access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(h5->group_access, refuse_link, NULL);
    H5Pset_elink_cb(h5->set_access, refuse_link, NULL);
    H5Pset_chunk_cache(h5->set_access, 0, 0, 1);
    return h5;
}

struct h5_file *h5_create(const char *path, const char *name, const atomic_bool *cancelled, struct error *error)
{
    hid_t access;
    struct h5_file *h5 = h5_begin(name, &access, error);
    h5->writing = true;
    h5->cancelled = cancelled;
    /* The first version that has checksums on all metadata. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    errno = 0;
    h5->file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    check_write(h5, h5->file);
    H5Pclose(access);
    h5_enter_group(h5, "/");
    return h5;
}

static bool open_file(struct h5_file *h5, const char *path, hid_t access)
{
    struct stat status;
    if (stat(path, &status) != 0 || eaccess(path, R_OK) != 0)
        return fail(h5->error, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || H5Fis_hdf5(path) <= 0)
        return fail(h5->error, "%s: not a Lightfarm archive", path);
    h5->file_size = status.st_size;
    h5->file = H5Fopen(path, H5F_ACC_RDONLY, access);
    return h5->file >= 0
           || fail(h5->error, "%s: the archive is damaged or cut short; restore a copy, or move it away", path);
}

struct h5_file *h5_open(const char *path, struct error *error)
{
    hid_t access;
    struct h5_file *h5 = h5_begin(path, &access, error);
    h5->failed = !open_file(h5, path, access);
    H5Pclose(access);
    h5_enter_group(h5, "/");
    return h5;
}

bool h5_is_ok(const struct h5_file *h5)
{
    return !h5->failed;
}

static int descriptor_of(struct h5_file *h5)
{
    int *descriptor = NULL;
    check_write(h5, H5Fget_vfd_handle(h5->file, H5P_DEFAULT, (void **)&descriptor));
    return descriptor ? *descriptor : -1;
}

void h5_flush(struct h5_file *h5)
{
    if (h5->failed)
        return;
    check_write(h5, H5Fflush(h5->file, H5F_SCOPE_LOCAL));
    check_write(h5, fdatasync(descriptor_of(h5)));
}

bool h5_close(struct h5_file *h5)
{
    if (h5->group >= 0)
        H5Gclose(h5->group);
    if (h5->writing)
        h5_flush(h5);
    if (h5->file >= 0 && H5Fclose(h5->file) < 0 && h5->writing)
        check_write(h5, -1);
    H5Pclose(h5->group_access);
    H5Pclose(h5->set_access);
    bool sound = !h5->failed;
    free(h5->name);
    free(h5);
    return sound;
}

void h5_set_root(struct h5_file *h5, const char *parent, const char *name)
{
    snprintf(h5->root, sizeof h5->root, "%s%s", parent, name);
    h5_enter_group(h5, "/");
}

void h5_enter_group(struct h5_file *h5, const char *format, ...)
{
    silence_hdf5();
    if (h5->failed)
        return;
    va_list values;
    va_start(values, format);
    size_t start = stpcpy(h5->place, h5->root) - h5->place;
    vsnprintf(h5->place + start, sizeof h5->place - start, format, values);
    va_end(values);
    if (h5->group >= 0)
        H5Gclose(h5->group);
    h5->group = H5Gopen2(h5->file, h5->place, h5->group_access);
    if (h5->group < 0 && h5->writing) {
        hid_t creation = H5Pcreate(H5P_LINK_CREATE);
        H5Pset_create_intermediate_group(creation, true);
        h5->group = H5Gcreate2(h5->file, h5->place, creation, H5P_DEFAULT, H5P_DEFAULT);
        H5Pclose(creation);
        check_write(h5, h5->group);
    } else if (h5->group < 0) {
        h5_fail_damaged(h5, "", "cannot be read");
    }
}

bool h5_has(struct h5_file *h5, const char *name)
{
    if (h5->failed)
        return false;
    htri_t linked = H5Lexists(h5->group, name, h5->set_access), attached = H5Aexists(h5->group, name);
    if (linked < 0 || attached < 0)
        return h5_fail_damaged(h5, name, "cannot be read");
    return linked || attached;
}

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
    int rank = shape_of(row, count, sizes);
    shape_of(chunk_row, chunk_rows, chunk_sizes);
    hid_t type = type_of(row), space = H5Screate_simple(rank, sizes, NULL), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, rank, chunk_sizes);
    H5Pset_fletcher32(creation);
    H5Pset_obj_track_times(creation, false);
    errno = 0;
    hid_t set = H5Dcreate2(h5->group, name, type, space, H5P_DEFAULT, creation, h5->set_access);
    check_write(h5, set);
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
    sync_file_range(descriptor_of(h5), 0, 0, SYNC_FILE_RANGE_WRITE);
    h5->dirty_bytes = 0;
}

/* Writes a chunk as HDF5's filter would leave it. The buffer has room for the checksum after its `size` bytes. */
static void write_chunk(struct h5_file *h5, hid_t set, size_t row, size_t column, char *chunk, size_t size)
{
    uint32_t checksum = fletcher32(chunk, size);
    memcpy(chunk + size, &checksum, sizeof checksum);
    errno = 0;
    check_write(h5, H5Dwrite_chunk(set, H5P_DEFAULT, 0, (hsize_t[MOST_DIMENSIONS]){row, column}, size + sizeof checksum,
                                   chunk));
    start_writeback(h5, size);
    if (h5->cancelled && *h5->cancelled)
        h5_fail(h5, "the save was cancelled");
}

void h5_write_strided(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows,
                      size_t stride)
{
    assert(h5->writing);
    hid_t set = h5->failed ? -1 : create_array(h5, name, row, count, row, rows_per_chunk(row, count));
    if (set < 0)
        return;
    size_t size = h5_row_size(row), chunk_rows = rows_per_chunk(row, count);
    char *chunk = reallocate(NULL, chunk_rows * size + sizeof(uint32_t), 1);
    for (size_t first = 0; first < count && !h5->failed; first += chunk_rows) {
        size_t used = count - first < chunk_rows ? count - first : chunk_rows;
        copy_strided(chunk, size, (const char *)rows + first * stride, stride, size, used);
        memset(chunk + used * size, 0, (chunk_rows - used) * size);
        write_chunk(h5, set, first, 0, chunk, chunk_rows * size);
    }
    free(chunk);
    check_write(h5, H5Dclose(set));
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
        write_chunk(h5, set, squares->corners[i][1], squares->corners[i][0], chunk, chunk_rows * size);
    }
    free(chunk);
    check_write(h5, H5Dclose(set));
}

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

/* NULL on failure. */
static void *array_read(struct h5_file *h5, const char *name, const struct h5_dataset *array, hid_t type)
{
    void *rows = allocate(H5Sget_simple_extent_npoints(array->space), H5Tget_size(type));
    if (H5Dread(array->set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows) >= 0)
        return rows;
    free(rows);
    h5_fail_damaged(h5, name, "does not match its checksum");
    return NULL;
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
    return shape_of(row, count, sizes) == array->rank && memcmp(sizes, array->sizes, array->rank * sizeof *sizes) == 0
           && H5Tget_class(array->type) == H5Tget_class(type) && H5Tget_size(array->type) == H5Tget_size(type);
}

void *h5_read(struct h5_file *h5, const char *name, struct h5_row row, size_t count)
{
    struct h5_dataset array;
    hid_t type = type_of(row);
    bool fits = array_open(h5, name, &array)
                && (array_fits(&array, row, count, type) || h5_fail_damaged(h5, name, "has the wrong type or shape"));
    char *rows = fits ? array_read(h5, name, &array, type) : NULL;
    for (size_t i = 1; rows && row.element == ELEMENT_TEXT && i <= count; i++)
        rows[i * row.sizes[0] - 1] = 0;
    array_close(&array);
    H5Tclose(type);
    return rows;
}

void h5_write_record(struct h5_file *h5, const struct h5_field *fields, const void *record)
{
    assert(h5->writing);
    for (const struct h5_field *field = fields; field->name && !h5->failed; field++) {
        hid_t type = type_of(field->row), space = H5Screate(H5S_SCALAR);
        hid_t attribute = H5Acreate2(h5->group, field->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
        check_write(h5, H5Awrite(attribute, type, (const char *)record + field->offset));
        check_write(h5, H5Aclose(attribute));
        H5Sclose(space);
        H5Tclose(type);
    }
}

static bool read_attribute(hid_t attribute, struct h5_row row, char *value)
{
    hid_t type = type_of(row), stored_type = H5Aget_type(attribute), space = H5Aget_space(attribute);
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
            free(array_read(h5, name, &array, array.type));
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
