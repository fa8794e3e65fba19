/* Sorts a backlog's unfinished items into its groups, by their tiers and pages. */
#pragma once

#include "coordinator/schedule/backlog.h"

/* In place of the groups that it had. */
void groups_form(struct backlog *backlog);
void groups_free(struct backlog *backlog);
