/* Turns an unwrap into a glTF primitive: a plain triangle list that keeps all the attributes of the original. */
#pragma once

#include "coordinator/atlas/baked_scene.h"

struct remeshed {
    json_t *primitive;  /* owned; its TEXCOORD_1 is the unwrap's */
    uint32_t moved_set; /* where the original's TEXCOORD_1 is now; 1 if it is unchanged, or there was none */
    vec2 *uvs;          /* owned; of each vertex */
    size_t vertex_count;
};

/* Appends its accessors to `output`. */
bool remesh(const struct baked_scene *baked, struct unwrap unwrap, struct document *output, struct remeshed *remeshed,
            struct error *error);
void remeshed_free(struct remeshed *remeshed);

/* Returns a new accessor with the UVs multiplied by `scale`, plus `offset`. */
json_int_t remeshed_uvs(const struct remeshed *remeshed, vec2 scale, vec2 offset, struct document *output);
