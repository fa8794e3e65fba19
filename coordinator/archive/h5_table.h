/* Lists of structs and of texts in a store. */
#pragma once

#include "coordinator/archive/h5_file.h"

/* Structs as an array for each field, so that the file knows nothing of how they lie in memory. */
struct h5_table {
    const char *group;
    size_t item_size;
    const struct h5_field *fields;
};

void table_write(struct h5_file *h5, const struct h5_table *table, const void *items, size_t count);

/* The caller owns the items, which are none on failure. */
void *table_read(struct h5_file *h5, const struct h5_table *table, size_t *count);

void texts_write(struct h5_file *h5, const char *name, char *const *texts, size_t count);

/* Adds them to the list, as warnings that it may print. */
void texts_read(struct h5_file *h5, const char *name, struct warnings *list);

/* A list of one. The caller owns it; NULL on failure. */
char *text_read(struct h5_file *h5, const char *name);

/* Makes zeros of numbers that are not finite: one of those should not cost a whole bake. */
void zero_non_finite(void *floats, size_t count);
