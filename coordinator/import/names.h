/* One warning for many things of a kind. */
#pragma once

#include "common/log.h"

struct names {
    char text[1024];
    size_t shown, count;
};

void names_add(struct names *names, const char *name);

/* Warns of "<what>: 'a', 'b' and 3 more; <remedy>", if there are any names. */
void names_warn(const struct names *names, struct warnings *warnings, const char *what, const char *remedy);
