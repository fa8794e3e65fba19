/* Sorts a work queue's unfinished items into groups, by tier and page. */
#pragma once

#include "coordinator/schedule/work_queue.h"

/* Replaces the queue's groups. */
void groups_rebuild(struct work_queue *queue);
void groups_free(struct work_queue *queue);
