/* Copies a column out of an array of structs, or into one. */
#pragma once

#include <string.h>

static inline void copy_rows_of_size(char *to, size_t to_stride, const char *from, size_t from_stride, size_t size,
                                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, size);
}

/* Constant sizes let the compiler inline the copies, which is several times faster. */
static inline void copy_strided(char *to, size_t to_stride, const char *from, size_t from_stride, size_t size,
                                size_t count)
{
    if (count && to_stride == size && from_stride == size)
        memcpy(to, from, count * size);
    else if (size == 1)
        copy_rows_of_size(to, to_stride, from, from_stride, 1, count);
    else if (size == 2)
        copy_rows_of_size(to, to_stride, from, from_stride, 2, count);
    else if (size == 4)
        copy_rows_of_size(to, to_stride, from, from_stride, 4, count);
    else
        copy_rows_of_size(to, to_stride, from, from_stride, size, count);
}
