/* Typed, checksummed arrays in an HDF5 file. The first failure is kept, and later calls do nothing. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "common/log.h"

enum element_type {
    ELEMENT_U8,
    ELEMENT_U16,
    ELEMENT_U32,
    ELEMENT_I32,
    ELEMENT_U64,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_TEXT
};

/* The type and shape of one row of an array. A size of 0 means that there is no such axis. For text, the first size
 * is in bytes and includes the terminating zero. */
struct h5_row {
    enum element_type element;
    size_t sizes[2];
};

size_t h5_row_size(struct h5_row row);

/* Maps a struct member to its name in the file. A list of fields ends with one that has no name. */
struct h5_field {
    const char *name;
    size_t offset;
    struct h5_row row;
};

/* The remaining arguments are the element type and then the sizes of the row. */
/* clang-format off */
#define FIELD(type, name, member, ...) {name, offsetof(type, member), {.element = __VA_ARGS__}}
/* clang-format on */

struct h5_file;

/* Errors refer to the file as `name` and go to `error`, which must outlive the file. Neither function returns NULL.
 * Another thread may make the writing fail early by setting `cancelled`, unless that is NULL. */
struct h5_file *h5_create(const char *path, const char *name, const atomic_bool *cancelled, struct error *error);
struct h5_file *h5_open(const char *path, struct error *error);

/* Opens a temporary copy of an archive for writing. */
struct h5_file *h5_reopen(const char *path, const char *name, struct error *error);

/* Returns whether there has been no failure so far. */
bool h5_is_ok(const struct h5_file *h5);

/* Flushes what has been written to disk. */
void h5_flush(struct h5_file *h5);

/* Closes and frees the file, and returns whether there was no failure. */
bool h5_close(struct h5_file *h5);

/* Records a failure that is the file's fault. */
void h5_fail(struct h5_file *h5, const char *format, ...) PRINTF_LIKE(2);

/* Records that the named object in the current group is damaged. Returns false. */
bool h5_fail_damaged(struct h5_file *h5, const char *name, const char *fault);

/* Enters the group whose path is the two texts, and makes later paths relative to it. Empty texts undo that. */
void h5_set_root(struct h5_file *h5, const char *parent, const char *name);

/* Sets the group in which later names are looked up. When writing, it is created if need be. */
void h5_enter_group(struct h5_file *h5, const char *format, ...) PRINTF_LIKE(2);
bool h5_has(struct h5_file *h5, const char *name);
size_t h5_count(struct h5_file *h5, const char *name);

/* These write and read an array of exactly this shape. The caller owns what is read, which is NULL on failure. */
void h5_write(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows);
void *h5_read(struct h5_file *h5, const char *name, struct h5_row row, size_t count);

/* Removes an array or a group. */
void h5_remove(struct h5_file *h5, const char *name);

/* These write and read rows that start `stride` bytes apart in memory. */
void h5_read_strided(struct h5_file *h5, const char *name, struct h5_row row, size_t count, void *rows, size_t stride);
void h5_write_strided(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows,
                      size_t stride);

/* Rows that are written in steps: the first `done` were ready in the last step, and the first `ready` are now. */
struct h5_step {
    size_t done, ready;
};

/* Writes one step of an array, and reads no row that is not ready. The array is whole once all have been ready. */
void h5_write_step(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows,
                   struct h5_step step);

/* Aligned squares of an image, each with `side` rows of `side` pixels. */
struct h5_squares {
    size_t count, side;
    const uint32_t (*corners)[2]; /* column and row */
    const void *pixels;
};

/* Writes an image of `count` rows that is zero outside the squares, and takes no space there. */
void h5_write_squares(struct h5_file *h5, const char *name, struct h5_row row, size_t count,
                      const struct h5_squares *squares);

/* Returns the size in bytes of each text in an array, including the terminating zero. */
size_t h5_text_size(struct h5_file *h5, const char *name);

/* These write and read one struct as attributes of the group. Each field is one number or one text. An attribute that
 * exists is replaced. */
void h5_write_record(struct h5_file *h5, const struct h5_field *fields, const void *record);
void h5_read_record(struct h5_file *h5, const struct h5_field *fields, void *record);

/* Reads every array in the file against its checksums. */
void h5_verify(struct h5_file *h5);
