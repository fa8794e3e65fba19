/* Typed, checksummed arrays in an HDF5 file. The first failure is kept, and later calls do nothing. */
#pragma once

#include <stdint.h>

#include "common/log.h"

enum cell { CELL_U8, CELL_U16, CELL_U32, CELL_I32, CELL_U64, CELL_F32, CELL_F64, CELL_TEXT };

/* One row of an array. Sizes that are 0 are left out; for text, the first is its bytes, the closing zero included. */
struct row {
    enum cell cell;
    size_t sizes[2];
};

size_t row_size(struct row row);

/* A member of a struct, under its name in the file. A list of them ends with one that has no name. */
struct field {
    const char *name;
    size_t offset;
    struct row row;
};

/* The rest is the cell, and then the sizes, of its row. */
/* clang-format off */
#define FIELD(type, name, member, ...) {name, offsetof(type, member), {.cell = __VA_ARGS__}}
/* clang-format on */

struct store;

/* Messages call the file `name`, and go to `error`, which must outlive the store. Neither returns NULL. */
struct store *store_create(const char *path, const char *name, struct error *error);
struct store *store_open(const char *path, struct error *error);

/* Whether all has gone well so far. */
bool store_sound(const struct store *store);

/* Sends what has been written to the disk. */
void store_flush(struct store *store);

/* Frees the store, and says whether all went well. */
bool store_close(struct store *store);

/* Fails, blaming the file. */
void store_refuse(struct store *store, const char *format, ...) PRINTF_LIKE(2);

/* Fails because what was read, under this name in the current group, makes no sense. Returns false. */
bool store_reject(struct store *store, const char *name, const char *fault);

/* Later names are in this group, which a writer makes. */
void store_enter(struct store *store, const char *format, ...) PRINTF_LIKE(2);
bool store_has(struct store *store, const char *name);
size_t store_count(struct store *store, const char *name);

/* An array of exactly this shape. What is read is owned by the caller, and NULL on failure. */
void store_write(struct store *store, const char *name, struct row row, size_t count, const void *rows);
void *store_read(struct store *store, const char *name, struct row row, size_t count);

/* The bytes that each text of an array has, the closing zero included. */
size_t store_text_size(struct store *store, const char *name);

/* One struct, as attributes of the group. Each field is one number or one text. */
void store_write_record(struct store *store, const struct field *fields, const void *record);
void store_read_record(struct store *store, const struct field *fields, void *record);

/* Reads every array in the file against its checksums. */
void store_verify(struct store *store);
