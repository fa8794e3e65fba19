#include "coordinator/archive/store.h"

#include <errno.h>
#include <hdf5.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"

enum { CHUNK_BYTES = 1 << 20, MOST_DIMENSIONS = 3 };

struct store {
    hid_t file, group;
    hid_t group_access, set_access; /* neither follows a link to another file */
    char *name;
    char place[64];   /* the group's path */
    size_t file_size; /* of one that is read: nothing in it can be larger */
    bool writing, failed;
    struct error *error;
};

/* An array that is being read. */
struct array {
    hid_t set, type, space;
    int rank;
    hsize_t sizes[H5S_MAX_RANK];
};

size_t row_size(struct row row)
{
    static const size_t cell_sizes[] = {[CELL_U8] = 1,  [CELL_U16] = 2, [CELL_U32] = 4, [CELL_I32] = 4,
                                        [CELL_U64] = 8, [CELL_F32] = 4, [CELL_F64] = 8, [CELL_TEXT] = 1};
    return cell_sizes[row.cell] * (row.sizes[0] ? row.sizes[0] : 1) * (row.sizes[1] ? row.sizes[1] : 1);
}

/* The caller closes it. */
static hid_t type_of(struct row row)
{
    const hid_t types[] = {
        [CELL_U8] = H5T_NATIVE_UINT8,   [CELL_U16] = H5T_NATIVE_UINT16, [CELL_U32] = H5T_NATIVE_UINT32,
        [CELL_I32] = H5T_NATIVE_INT32,  [CELL_U64] = H5T_NATIVE_UINT64, [CELL_F32] = H5T_NATIVE_FLOAT,
        [CELL_F64] = H5T_NATIVE_DOUBLE, [CELL_TEXT] = H5T_C_S1};
    hid_t type = H5Tcopy(types[row.cell]);
    if (row.cell == CELL_TEXT) {
        H5Tset_size(type, row.sizes[0]);
        H5Tset_cset(type, H5T_CSET_UTF8);
    }
    return type;
}

/* Returns the rank. */
static int shape_of(struct row row, size_t count, hsize_t sizes[MOST_DIMENSIONS])
{
    sizes[0] = count, sizes[1] = row.sizes[0], sizes[2] = row.sizes[1];
    return row.cell == CELL_TEXT ? 1 : 1 + (row.sizes[0] > 0) + (row.sizes[1] > 0);
}

void store_refuse(struct store *store, const char *format, ...)
{
    if (store->failed)
        return;
    char reason[sizeof store->error->message];
    va_list values;
    va_start(values, format);
    vsnprintf(reason, sizeof reason, format, values);
    va_end(values);
    error_set(store->error, FAULT_INPUT, "%s: %s", store->name, reason);
    store->failed = true;
}

bool store_reject(struct store *store, const char *name, const char *fault)
{
    store_refuse(store, "the archive is damaged: %s/%s %s; restore a copy, or move it away",
                 store->place[1] ? store->place : "", name, fault);
    return false;
}

/* Takes the result of a call that writes. On a full disk, any one of them may be the only one to fail. */
static void wrote(struct store *store, hid_t result)
{
    if (result >= 0 || store->failed)
        return;
    error_set(store->error, FAULT_SYSTEM, "%s: cannot be written: %s", store->name, strerror(errno ? errno : EIO));
    store->failed = true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the library's signature */
static herr_t refuse_link(const char *file, const char *group, const char *other_file, const char *object,
                          unsigned *flags, hid_t access, void *context)
{
    (void)file, (void)group, (void)other_file, (void)object, (void)flags, (void)access, (void)context;
    return -1;
}

/* Failures are ours to report. The setting is each thread's own, and a store may pass from one to another. */
static void hush(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

/* `access` is for opening the file, and the caller closes it. */
static struct store *store_begin(const char *name, hid_t *access, struct error *error)
{
    H5dont_atexit(); /* The library's own clean-up crashes after a failed close. */
    hush();
    H5PLset_loading_state(0);
    *access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(*access, false, true); /* No file changes once it has its name. */

    struct store *store = allocate(1, sizeof *store);
    *store = (struct store){.file = -1, .group = -1, .name = text_format("%s", name), .error = error};
    store->group_access = H5Pcreate(H5P_GROUP_ACCESS);
    store->set_access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_elink_cb(store->group_access, refuse_link, NULL);
    H5Pset_elink_cb(store->set_access, refuse_link, NULL);
    H5Pset_chunk_cache(store->set_access, 0, 0, 1);
    return store;
}

struct store *store_create(const char *path, const char *name, struct error *error)
{
    hid_t access;
    struct store *store = store_begin(name, &access, error);
    store->writing = true;
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110); /* the first with checksums on all metadata */
    errno = 0;
    store->file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    wrote(store, store->file);
    H5Pclose(access);
    store_enter(store, "/");
    return store;
}

static bool open_file(struct store *store, const char *path, hid_t access)
{
    struct stat status;
    if (stat(path, &status) != 0 || eaccess(path, R_OK) != 0)
        return fail(store->error, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || H5Fis_hdf5(path) <= 0)
        return fail(store->error, "%s: not a Lightfarm archive", path);
    store->file_size = status.st_size;
    store->file = H5Fopen(path, H5F_ACC_RDONLY, access);
    return store->file >= 0
           || fail(store->error, "%s: the archive is damaged or cut short; restore a copy, or move it away", path);
}

struct store *store_open(const char *path, struct error *error)
{
    hid_t access;
    struct store *store = store_begin(path, &access, error);
    store->failed = !open_file(store, path, access);
    H5Pclose(access);
    store_enter(store, "/");
    return store;
}

bool store_sound(const struct store *store)
{
    return !store->failed;
}

void store_flush(struct store *store)
{
    int *descriptor = NULL;
    if (store->failed)
        return;
    wrote(store, H5Fflush(store->file, H5F_SCOPE_LOCAL));
    wrote(store, H5Fget_vfd_handle(store->file, H5P_DEFAULT, (void **)&descriptor));
    if (descriptor)
        wrote(store, fdatasync(*descriptor));
}

bool store_close(struct store *store)
{
    if (store->group >= 0)
        H5Gclose(store->group);
    if (store->writing)
        store_flush(store);
    if (store->file >= 0 && H5Fclose(store->file) < 0 && store->writing)
        wrote(store, -1);
    H5Pclose(store->group_access);
    H5Pclose(store->set_access);
    bool sound = !store->failed;
    free(store->name);
    free(store);
    return sound;
}

void store_enter(struct store *store, const char *format, ...)
{
    hush();
    if (store->failed)
        return;
    va_list values;
    va_start(values, format);
    vsnprintf(store->place, sizeof store->place, format, values);
    va_end(values);
    if (store->group >= 0)
        H5Gclose(store->group);
    store->group = H5Gopen2(store->file, store->place, store->group_access);
    if (store->group < 0 && store->writing) {
        store->group = H5Gcreate2(store->file, store->place, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        wrote(store, store->group);
    } else if (store->group < 0) {
        store_reject(store, "", "cannot be read");
    }
}

bool store_has(struct store *store, const char *name)
{
    if (store->failed)
        return false;
    htri_t linked = H5Lexists(store->group, name, store->set_access), attached = H5Aexists(store->group, name);
    if (linked < 0 || attached < 0)
        return store_reject(store, name, "cannot be read");
    return linked || attached;
}

/* Chunks are runs of whole rows, of even size, because the last one is stored in full. The caller closes it. */
static hid_t checksummed_chunks(struct row row, size_t count)
{
    size_t chunk_count = count * row_size(row) / CHUNK_BYTES + 1;
    hsize_t sizes[MOST_DIMENSIONS];
    int rank = shape_of(row, count ? (count + chunk_count - 1) / chunk_count : 1, sizes);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, rank, sizes);
    H5Pset_fletcher32(creation);
    H5Pset_obj_track_times(creation, false);
    return creation;
}

void store_write(struct store *store, const char *name, struct row row, size_t count, const void *rows)
{
    if (store->failed)
        return;
    hsize_t sizes[MOST_DIMENSIONS];
    int rank = shape_of(row, count, sizes);
    hid_t type = type_of(row), space = H5Screate_simple(rank, sizes, NULL), creation = checksummed_chunks(row, count);
    errno = 0;
    hid_t set = H5Dcreate2(store->group, name, type, space, H5P_DEFAULT, creation, store->set_access);
    wrote(store, set);
    if (set >= 0 && count)
        wrote(store, H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows));
    if (set >= 0)
        wrote(store, H5Dclose(set));
    H5Pclose(creation);
    H5Sclose(space);
    H5Tclose(type);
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

static double array_bytes(const struct array *array)
{
    double bytes = (double)H5Tget_size(array->type);
    for (int i = 0; i < array->rank; i++)
        bytes *= (double)array->sizes[i];
    return bytes;
}

/* Close the array whatever this returns. */
static bool array_open(struct store *store, const char *name, struct array *array)
{
    *array = (struct array){.set = store->failed ? -1 : H5Dopen2(store->group, name, store->set_access)};
    if (array->set < 0)
        return store_reject(store, name, "cannot be read");
    array->type = H5Dget_type(array->set);
    array->space = H5Dget_space(array->set);
    array->rank = H5Sget_simple_extent_dims(array->space, array->sizes, NULL);
    if (array->rank < 1 || !is_plain(array->type) || !has_checksums(array->set))
        return store_reject(store, name, "is not a plain array with checksums");
    if (array_bytes(array) > (double)store->file_size || array->sizes[0] > store->file_size)
        return store_reject(store, name, "is larger than the file");
    return true;
}

static void array_close(const struct array *array)
{
    if (array->set < 0)
        return;
    H5Sclose(array->space);
    H5Tclose(array->type);
    H5Dclose(array->set);
}

/* NULL on failure. */
static void *array_read(struct store *store, const char *name, const struct array *array, hid_t type)
{
    void *rows = allocate(H5Sget_simple_extent_npoints(array->space), H5Tget_size(type));
    if (H5Dread(array->set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, rows) >= 0)
        return rows;
    free(rows);
    store_reject(store, name, "does not match its checksum");
    return NULL;
}

size_t store_count(struct store *store, const char *name)
{
    struct array array;
    size_t count = array_open(store, name, &array) ? array.sizes[0] : 0;
    array_close(&array);
    return count;
}

size_t store_text_size(struct store *store, const char *name)
{
    struct array array;
    size_t size = array_open(store, name, &array) ? H5Tget_size(array.type) : 1;
    array_close(&array);
    return size;
}

static bool array_fits(const struct array *array, struct row row, size_t count, hid_t type)
{
    hsize_t sizes[MOST_DIMENSIONS];
    return shape_of(row, count, sizes) == array->rank && memcmp(sizes, array->sizes, array->rank * sizeof *sizes) == 0
           && H5Tget_class(array->type) == H5Tget_class(type) && H5Tget_size(array->type) == H5Tget_size(type);
}

void *store_read(struct store *store, const char *name, struct row row, size_t count)
{
    struct array array;
    hid_t type = type_of(row);
    bool fits = array_open(store, name, &array)
                && (array_fits(&array, row, count, type) || store_reject(store, name, "has the wrong type or shape"));
    char *rows = fits ? array_read(store, name, &array, type) : NULL;
    for (size_t i = 1; rows && row.cell == CELL_TEXT && i <= count; i++)
        rows[i * row.sizes[0] - 1] = 0;
    array_close(&array);
    H5Tclose(type);
    return rows;
}

void store_write_record(struct store *store, const struct field *fields, const void *record)
{
    for (const struct field *field = fields; field->name && !store->failed; field++) {
        hid_t type = type_of(field->row), space = H5Screate(H5S_SCALAR);
        hid_t attribute = H5Acreate2(store->group, field->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
        wrote(store, H5Awrite(attribute, type, (const char *)record + field->offset));
        wrote(store, H5Aclose(attribute));
        H5Sclose(space);
        H5Tclose(type);
    }
}

static bool read_attribute(hid_t attribute, struct row row, char *value)
{
    hid_t type = type_of(row), stored_type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    bool read =
        is_plain(stored_type) && H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, value) >= 0;
    if (row.cell == CELL_TEXT)
        value[row.sizes[0] - 1] = 0;
    H5Sclose(space);
    H5Tclose(stored_type);
    H5Tclose(type);
    return read;
}

void store_read_record(struct store *store, const struct field *fields, void *record)
{
    for (const struct field *field = fields; field->name && !store->failed; field++) {
        hid_t attribute = H5Aopen(store->group, field->name, H5P_DEFAULT);
        if (attribute < 0 || !read_attribute(attribute, field->row, (char *)record + field->offset))
            store_reject(store, field->name, "cannot be read");
        H5Aclose(attribute);
    }
}

static herr_t verify_link(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    struct store *store = context;
    hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(root, name, store->set_access) : -1;
    if (object < 0)
        return -1;
    if (H5Iget_type(object) == H5I_DATASET) {
        struct array array;
        if (array_open(store, name, &array))
            free(array_read(store, name, &array, array.type));
        array_close(&array);
    }
    H5Oclose(object);
    return store->failed ? -1 : 0;
}

void store_verify(struct store *store)
{
    store_enter(store, "/");
    if (!store->failed && H5Lvisit(store->group, H5_INDEX_NAME, H5_ITER_NATIVE, verify_link, store) < 0)
        store_reject(store, "", "cannot be read");
}
