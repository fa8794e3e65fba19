/* Adds modified copies of the items of a glTF list. Equal copies are shared. The first copy replaces its original
 * unless that is still in use, so that indices change as little as possible. */
#pragma once

#include <jansson.h>

struct variants {
    json_t *list;
    json_t *known; /* owned; an object */
};

/* Call it for every original that stays in use, before any copy is placed. */
void variants_keep(struct variants *variants, json_int_t original);

/* Takes over the reference to `copy`, and returns its index in the list. */
json_int_t variants_place(struct variants *variants, json_int_t original, json_t *copy);
