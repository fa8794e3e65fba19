#include "common/tasks/task_data.h"

#include <assert.h>
#include <stdint.h>
#include <string.h>

/* A block has the parts' sizes, and then the parts. Each is aligned for a vec4. */
enum { HEADER_SIZE = MOST_TASK_PARTS * sizeof(uint64_t), ALIGNMENT = 16 };

static size_t padded(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

size_t task_data_packed_size(const struct task_data *data)
{
    size_t size = padded(HEADER_SIZE);
    for (int i = 0; i < MOST_TASK_PARTS; i++)
        size += padded(data->parts[i].size);
    return size;
}

struct bytes task_data_pack(const struct task_data *data)
{
    struct bytes block = {NULL, task_data_packed_size(data)};
    block.data = allocate(block.size, 1);
    for (size_t i = 0, start = padded(HEADER_SIZE); i < MOST_TASK_PARTS; start += padded(data->parts[i++].size)) {
        ((uint64_t *)block.data)[i] = data->parts[i].size;
        if (data->parts[i].size)
            memcpy(block.data + start, data->parts[i].data, data->parts[i].size);
    }
    return block;
}

struct task_data task_data_unpack(struct bytes block)
{
    struct task_data data;
    size_t start = padded(HEADER_SIZE);
    for (int i = 0; i < MOST_TASK_PARTS; i++) {
        size_t size = ((const uint64_t *)block.data)[i];
        data.parts[i] = (struct bytes){size ? block.data + start : NULL, size};
        start += padded(size);
    }
    assert(start == block.size);
    return data;
}

struct task_data task_data_copy(const struct task_data *data)
{
    struct task_data copy = {0};
    for (int i = 0; i < MOST_TASK_PARTS; i++)
        if (data->parts[i].size)
            copy.parts[i] = (struct bytes){duplicate(data->parts[i].data, data->parts[i].size, 1), data->parts[i].size};
    return copy;
}

void task_data_free(struct task_data *data)
{
    for (int i = 0; i < MOST_TASK_PARTS; i++)
        free(data->parts[i].data);
    *data = (struct task_data){0};
}
