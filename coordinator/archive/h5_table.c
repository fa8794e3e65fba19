#include "coordinator/archive/h5_table.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "common/memory.h"
#include "common/parallel.h"

void table_write(struct h5_file *h5, const struct h5_table *table, const void *items, size_t count)
{
    h5_enter_group(h5, "%s", table->group);
    for (const struct h5_field *field = table->fields; field->name; field++) {
        assert(field->offset + h5_row_size(field->row) <= table->item_size);
        h5_write_strided(h5, field->name, field->row, count, count ? (const char *)items + field->offset : NULL,
                         table->item_size);
    }
}

void *table_read(struct h5_file *h5, const struct h5_table *table, size_t *count)
{
    h5_enter_group(h5, "%s", table->group);
    *count = h5_count(h5, table->fields[0].name);
    char *items = allocate(*count, table->item_size);
    for (const struct h5_field *field = table->fields; field->name; field++) {
        assert(field->offset + h5_row_size(field->row) <= table->item_size);
        h5_read_strided(h5, field->name, field->row, *count, items + (*count ? field->offset : 0), table->item_size);
    }
    if (!h5_is_ok(h5))
        *count = 0;
    return items;
}

void texts_write(struct h5_file *h5, const char *name, char *const *texts, size_t count)
{
    size_t size = 1;
    for (size_t i = 0; i < count; i++)
        if (strlen(texts[i]) >= size)
            size = strlen(texts[i]) + 1;
    char *rows = allocate(count, size);
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * size, texts[i], strlen(texts[i]) + 1);
    h5_write(h5, name, (struct h5_row){ELEMENT_TEXT, {size}}, count, rows);
    free(rows);
}

void texts_read(struct h5_file *h5, const char *name, struct warnings *list)
{
    size_t count = h5_count(h5, name), size = h5_text_size(h5, name);
    char *rows = h5_read(h5, name, (struct h5_row){ELEMENT_TEXT, {size}}, count);
    for (size_t i = 0; rows && i < count; i++)
        warn(list, "%s", rows + i * size);
    free(rows);
}

char *text_read(struct h5_file *h5, const char *name)
{
    return h5_read(h5, name, (struct h5_row){ELEMENT_TEXT, {h5_text_size(h5, name)}}, 1);
}

static void zero_non_finite_run(void *floats, size_t first, size_t end)
{
    for (float *number = (float *)floats + first; first < end; first++, number++)
        if (!isfinite(*number))
            *number = 0;
}

void zero_non_finite(void *floats, size_t count)
{
    parallel_for(floats ? count : 0, 1 << 18, zero_non_finite_run, floats);
}
