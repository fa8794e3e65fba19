/* Small changes to a glTF's JSON tree. Each takes over the reference that it is given to place. */
#pragma once

#include "coordinator/import/gltf.h"
#include "kernels/vector.h"

/* The item of a list under `key`, or NULL. */
json_t *tree_item(const json_t *object, const char *key, size_t index);

/* An object's extension, or NULL. */
json_t *tree_extension(const json_t *object, const char *name);

bool tree_uses(const json_t *root, const char *extension);

/* Merges `value` into an object's extension, and lists that as used in the root. */
void tree_extend(json_t *root, json_t *object, const char *name, json_t *value);

/* Merges `addition` into the object, at every depth. */
void tree_merge(json_t *object, json_t *addition);

json_t *tree_triple(vec3 value);

/* Changed copies of a list's items. Equal copies are shared, and the first takes the place of its original unless
 * that is kept, so indices stay as they were wherever they can. */
struct variants {
    json_t *list;
    json_t *known; /* owned; an object */
};

/* Call it for every original that stays in use, before any copy is placed. */
void variants_keep(struct variants *variants, json_int_t original);
json_int_t variants_place(struct variants *variants, json_int_t original, json_t *copy);
