/* The input or the result of a task: a few arrays, which are copied only if they go to another rank. */
#pragma once

#include "common/memory.h"

enum { MOST_TASK_PARTS = 12 };

/* A part that is not used is zero. */
struct task_data {
    struct bytes parts[MOST_TASK_PARTS];
};

/* Returns the parts as one block, for the caller to free. */
struct bytes task_data_pack(const struct task_data *data);
size_t task_data_packed_size(const struct task_data *data);

/* Returns parts that point into such a block. */
struct task_data task_data_unpack(struct bytes block);

/* Returns parts that the caller frees. */
struct task_data task_data_copy(const struct task_data *data);
void task_data_free(struct task_data *data);
