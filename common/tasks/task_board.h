/* Which of a stage's tasks are waiting, lent to other ranks, or done. Any thread may use it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct task_board {
    pthread_mutex_t lock;
    uint8_t *states; /* owned; one for each task */
    size_t count, done;
    size_t next;     /* the first task that nobody has had */
    size_t recalled; /* how many tasks, from the last one back, have been looked at for running again */
};

void task_board_create(struct task_board *board, size_t count);
void task_board_free(struct task_board *board);

/* Gives a task to one of rank 0's threads: one that nobody has had, or else one that is lent and unanswered. Once this
 * fails, every task is done or is being run on rank 0. */
bool task_board_take(struct task_board *board, size_t *task);

/* Gives a task that nobody has had to another rank. */
bool task_board_lend(struct task_board *board, size_t *task);

/* Returns how many tasks are now done, or 0 if this one had a result already. */
size_t task_board_finish(struct task_board *board, size_t task);
