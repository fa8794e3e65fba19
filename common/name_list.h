/* Collects the names of many things that have the same problem, so that they get one warning. */
#pragma once

#include "common/log.h"

struct name_list {
    char text[1024];
    size_t shown, count;
};

void name_list_add(struct name_list *names, const char *name);

/* Warns of "<what>: 'a', 'b' and 3 more; <remedy>", if there are any names. */
void name_list_warn(const struct name_list *names, struct warnings *warnings, const char *what, const char *remedy);
