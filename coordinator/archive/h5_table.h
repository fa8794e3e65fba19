/* Stores lists of structs and of texts in an HDF5 file. */
#pragma once

#include "coordinator/archive/h5_file.h"

/* A list of structs is stored as one array for each field, so that the file does not depend on their layout in
 * memory. */
struct h5_table {
    const char *group;
    size_t item_size;
    const struct h5_field *fields;
};

void table_write(struct h5_file *h5, const struct h5_table *table, const void *items, size_t count);

/* The caller owns the items. On failure the count is 0. */
void *table_read(struct h5_file *h5, const struct h5_table *table, size_t *count);

void texts_write(struct h5_file *h5, const char *name, char *const *texts, size_t count);

/* Adds the texts to the list with warn, which prints them unless the list is quiet. */
void texts_read(struct h5_file *h5, const char *name, struct warnings *list);

/* Reads a list of exactly one text. The caller owns it, and it is NULL on failure. */
char *text_read(struct h5_file *h5, const char *name);

/* Replaces infinities and NaNs with zero, so that one bad number does not cost a whole bake. */
void zero_non_finite(void *floats, size_t count);
