#include "common/name_list.h"

#include <stdio.h>
#include <string.h>

enum { MOST_SHOWN = 24 };

void name_list_add(struct name_list *names, const char *name)
{
    size_t length = strlen(names->text), room = sizeof names->text - length;
    if (names->shown < MOST_SHOWN && strlen(name) + sizeof ", ''" <= room)
        snprintf(names->text + length, room, "%s'%s'", names->shown++ ? ", " : "", name);
    names->count++;
}

void name_list_warn(const struct name_list *names, struct warnings *warnings, const char *what, const char *remedy)
{
    if (names->count > names->shown)
        warn(warnings, "%s: %s and %zu more; %s", what, names->text, names->count - names->shown, remedy);
    else if (names->count)
        warn(warnings, "%s: %s; %s", what, names->text, remedy);
}
