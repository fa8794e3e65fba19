#include "coordinator/archive/table.h"

#include <math.h>
#include <string.h>

#include "common/memory.h"

/* Knowing the common sizes makes this several times faster. */
static void copy_strided(char *to, size_t to_stride, const char *from, size_t from_stride, size_t size, size_t count)
{
    for (size_t i = 0; i < count; i++, to += to_stride, from += from_stride) {
        if (size == 1)
            *to = *from;
        else if (size == 2)
            memcpy(to, from, 2);
        else if (size == 4)
            memcpy(to, from, 4);
        else
            memcpy(to, from, size);
    }
}

void table_write(struct store *store, const struct table *table, const void *items, size_t count)
{
    store_enter(store, "%s", table->group);
    for (const struct field *field = table->fields; field->name; field++) {
        size_t size = row_size(field->row);
        char *column = allocate(count, size);
        if (count)
            copy_strided(column, size, (const char *)items + field->offset, table->item_size, size, count);
        store_write(store, field->name, field->row, count, column);
        free(column);
    }
}

void *table_read(struct store *store, const struct table *table, size_t *count)
{
    store_enter(store, "%s", table->group);
    *count = store_count(store, table->fields[0].name);
    char *items = allocate(*count, table->item_size);
    for (const struct field *field = table->fields; field->name; field++) {
        size_t size = row_size(field->row);
        char *column = store_read(store, field->name, field->row, *count);
        if (column)
            copy_strided(items + field->offset, table->item_size, column, size, size, *count);
        free(column);
    }
    if (!store_sound(store))
        *count = 0;
    return items;
}

void texts_write(struct store *store, const char *name, char *const *texts, size_t count)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        if (strlen(texts[i]) >= size)
            size = strlen(texts[i]) + 1;
    char *rows = allocate(count, size);
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * size, texts[i], strlen(texts[i]) + 1);
    store_write(store, name, (struct row){CELL_TEXT, {size}}, count, rows);
    free(rows);
}

void texts_read(struct store *store, const char *name, struct warnings *list)
{
    size_t count = store_count(store, name), size = store_text_size(store, name);
    char *rows = store_read(store, name, (struct row){CELL_TEXT, {size}}, count);
    for (size_t i = 0; rows && i < count; i++)
        warn(list, "%s", rows + i * size);
    free(rows);
}

char *text_read(struct store *store, const char *name)
{
    return store_read(store, name, (struct row){CELL_TEXT, {store_text_size(store, name)}}, 1);
}

void floats_tame(void *floats, size_t count)
{
    for (float *number = floats; number && count--; number++)
        if (!isfinite(*number))
            *number = 0;
}
