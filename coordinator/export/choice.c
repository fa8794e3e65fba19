#include "coordinator/export/choice.h"

#include <stdio.h>
#include <string.h>

bool choice_parse(const char *flag, const char *word, const char *const *names, size_t count, unsigned *index,
                  struct error *error)
{
    char list[256] = "";
    for (unsigned i = 0; i < count; i++) {
        if (!names[i])
            continue;
        if (strcmp(word, names[i]) == 0) {
            *index = i;
            return true;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", names[i]);
    }
    return fail(error, "%s cannot be '%s'; it takes %s", flag, word, list);
}
