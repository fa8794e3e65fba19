/* Changed copies of a list's items. Equal copies are shared, and the first takes the place of its original unless
 * that is kept, so indices stay as they were wherever they can. */
#pragma once

#include <jansson.h>

struct variants {
    json_t *list;
    json_t *known; /* owned; an object */
};

/* Call it for every original that stays in use, before any copy is placed. */
void variants_keep(struct variants *variants, json_int_t original);

/* Takes the reference, and returns the index of the copy. */
json_int_t variants_place(struct variants *variants, json_int_t original, json_t *copy);
