/* Opens and closes a file, enters its groups, and records its first failure. */
#include "coordinator/archive/h5_file.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/memory.h"
#include "coordinator/archive/h5_handle.h"

size_t h5_row_size(struct h5_row row)
{
    static const size_t element_sizes[] = {[ELEMENT_U8] = 1,  [ELEMENT_U16] = 2, [ELEMENT_U32] = 4, [ELEMENT_I32] = 4,
                                           [ELEMENT_U64] = 8, [ELEMENT_F32] = 4, [ELEMENT_F64] = 8, [ELEMENT_TEXT] = 1};
    return element_sizes[row.element] * (row.sizes[0] ? row.sizes[0] : 1) * (row.sizes[1] ? row.sizes[1] : 1);
}

hid_t h5_type_of(struct h5_row row)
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

int h5_shape_of(struct h5_row row, size_t count, hsize_t sizes[MOST_DIMENSIONS])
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

void h5_check_write(struct h5_file *h5, hid_t result)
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

static struct h5_file *h5_begin_writing(const char *name, hid_t *access, struct error *error)
{
    struct h5_file *h5 = h5_begin(name, access, error);
    h5->writing = true;
    /* The first version that has checksums on all metadata. */
    H5Pset_libver_bounds(*access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    errno = 0;
    return h5;
}

static struct h5_file *h5_end_opening(struct h5_file *h5, hid_t file, hid_t access)
{
    h5_check_write(h5, h5->file = file);
    H5Pclose(access);
    h5_enter_group(h5, "/");
    return h5;
}

struct h5_file *h5_create(const char *path, const char *name, const atomic_bool *cancelled, struct error *error)
{
    hid_t access;
    struct h5_file *h5 = h5_begin_writing(name, &access, error);
    h5->cancelled = cancelled;
    return h5_end_opening(h5, H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access), access);
}

struct h5_file *h5_reopen(const char *path, const char *name, struct error *error)
{
    hid_t access;
    struct h5_file *h5 = h5_begin_writing(name, &access, error);
    return h5_end_opening(h5, H5Fopen(path, H5F_ACC_RDWR, access), access);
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

int h5_descriptor_of(struct h5_file *h5)
{
    int *descriptor = NULL;
    h5_check_write(h5, H5Fget_vfd_handle(h5->file, H5P_DEFAULT, (void **)&descriptor));
    return descriptor ? *descriptor : -1;
}

void h5_flush(struct h5_file *h5)
{
    if (h5->failed)
        return;
    h5_check_write(h5, H5Fflush(h5->file, H5F_SCOPE_LOCAL));
    h5_check_write(h5, fdatasync(h5_descriptor_of(h5)));
}

bool h5_close(struct h5_file *h5)
{
    if (h5->group >= 0)
        H5Gclose(h5->group);
    if (h5->writing)
        h5_flush(h5);
    if (h5->file >= 0 && H5Fclose(h5->file) < 0 && h5->writing)
        h5_check_write(h5, -1);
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
        h5_check_write(h5, h5->group);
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
