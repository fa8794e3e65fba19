/* Sorts a backlog's unfinished items into its groups, by their tiers and pages. */
#pragma once

#include "coordinator/schedule/work_queue.h"

/* In place of the groups that it had. */
void groups_rebuild(struct work_queue *queue);
void groups_free(struct work_queue *queue);
