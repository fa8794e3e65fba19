/* Holds the latest news of a bake for the page: its progress, its workers and its faults. Any thread may call these
 * functions, and none of them waits for a request to be answered. */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "coordinator/farm/farm.h"

/* Start with STATUS_BOARD_EMPTY. */
struct status_board {
    pthread_mutex_t lock;
    struct farm_status status;     /* without its workers */
    struct worker_status *workers; /* owned */
    uint64_t *earlier_paths;       /* owned; of each worker, in the bake's earlier runs */
    char fault[sizeof(struct error)], farewell[sizeof(struct error)];
};

#define STATUS_BOARD_EMPTY ((struct status_board){.lock = PTHREAD_MUTEX_INITIALIZER, .status.seconds_left = -1})

void status_board_free(struct status_board *board);

/* The farm counts each run's paths from 0, and a bake with light groups has several runs. */
void status_board_begin_bake(struct status_board *board);
void status_board_end_run(struct status_board *board);

void status_board_report(struct status_board *board, const struct farm_status *status);
void status_board_set_fault(struct status_board *board, const char *message);
void status_board_set_farewell(struct status_board *board, const char *message);

/* Returns a new object. */
json_t *status_board_json(struct status_board *board);
