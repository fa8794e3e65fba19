/* Typed, checksummed arrays in an HDF5 file. The first failure is kept, and later calls do nothing. */
#pragma once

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

/* One row of an array. Sizes that are 0 are left out; for text, the first is its bytes, the closing zero included. */
struct h5_row {
    enum element_type element;
    size_t sizes[2];
};

size_t h5_row_size(struct h5_row row);

/* A member of a struct, under its name in the file. A list of them ends with one that has no name. */
struct h5_field {
    const char *name;
    size_t offset;
    struct h5_row row;
};

/* The rest is the cell, and then the sizes, of its row. */
/* clang-format off */
#define FIELD(type, name, member, ...) {name, offsetof(type, member), {.element = __VA_ARGS__}}
/* clang-format on */

struct h5_file;

/* Messages call the file `name`, and go to `error`, which must outlive the store. Neither returns NULL. */
struct h5_file *h5_create(const char *path, const char *name, struct error *error);
struct h5_file *h5_open(const char *path, struct error *error);

/* Whether all has gone well so far. */
bool h5_is_ok(const struct h5_file *h5);

/* Sends what has been written to the disk. */
void h5_flush(struct h5_file *h5);

/* Frees the store, and says whether all went well. */
bool h5_close(struct h5_file *h5);

/* Fails, blaming the file. */
void h5_fail(struct h5_file *h5, const char *format, ...) PRINTF_LIKE(2);

/* Fails because what was read, under this name in the current group, makes no sense. Returns false. */
bool h5_fail_damaged(struct h5_file *h5, const char *name, const char *fault);

/* Later names are in this group, which a writer makes. */
void h5_enter_group(struct h5_file *h5, const char *format, ...) PRINTF_LIKE(2);
bool h5_has(struct h5_file *h5, const char *name);
size_t h5_count(struct h5_file *h5, const char *name);

/* An array of exactly this shape. What is read is owned by the caller, and NULL on failure. */
void h5_write(struct h5_file *h5, const char *name, struct h5_row row, size_t count, const void *rows);
void *h5_read(struct h5_file *h5, const char *name, struct h5_row row, size_t count);

/* The bytes that each text of an array has, the closing zero included. */
size_t h5_text_size(struct h5_file *h5, const char *name);

/* One struct, as attributes of the group. Each field is one number or one text. */
void h5_write_record(struct h5_file *h5, const struct h5_field *fields, const void *record);
void h5_read_record(struct h5_file *h5, const struct h5_field *fields, void *record);

/* Reads every array in the file against its checksums. */
void h5_verify(struct h5_file *h5);
