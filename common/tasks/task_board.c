#include "common/tasks/task_board.h"

#include <assert.h>

#include "common/memory.h"

enum { TASK_WAITING, TASK_TAKEN, TASK_LENT, TASK_DONE };

void task_board_create(struct task_board *board, size_t count)
{
    *board = (struct task_board){PTHREAD_MUTEX_INITIALIZER, allocate(count, 1), .count = count};
}

void task_board_free(struct task_board *board)
{
    free(board->states);
    *board = (struct task_board){0};
}

/* The latest to be lent come first, since their ranks are the least likely to have begun them. */
static bool recall(struct task_board *board, size_t *task)
{
    while (board->recalled < board->count)
        if (board->states[ *task = board->count - ++board->recalled] == TASK_LENT)
            return true;
    return false;
}

static bool hand_out(struct task_board *board, uint8_t state, size_t *task)
{
    pthread_mutex_lock(&board->lock);
    bool found = board->next < board->count;
    if (found)
        *task = board->next++;
    else if (state == TASK_TAKEN)
        found = recall(board, task);
    if (found)
        board->states[*task] = state;
    pthread_mutex_unlock(&board->lock);
    return found;
}

bool task_board_take(struct task_board *board, size_t *task)
{
    return hand_out(board, TASK_TAKEN, task);
}

bool task_board_lend(struct task_board *board, size_t *task)
{
    return hand_out(board, TASK_LENT, task);
}

size_t task_board_finish(struct task_board *board, size_t task)
{
    pthread_mutex_lock(&board->lock);
    assert(task < board->count && board->states[task] != TASK_WAITING);
    size_t done = board->states[task] == TASK_DONE ? 0 : ++board->done;
    board->states[task] = TASK_DONE;
    pthread_mutex_unlock(&board->lock);
    return done;
}
