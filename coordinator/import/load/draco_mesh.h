/* A C interface to the Draco library. */
#pragma once

#include <stdint.h>

#include "common/memory.h"

struct draco_mesh {
    uint32_t vertex_count, triangle_count;
    uint32_t *corners; /* three a triangle */
    void *decoded;     /* the library's own */
};

/* Fails before it allocates if the data claims more than `max_triangles`, or over three times that many vertices. */
bool draco_mesh_decode(struct bytes source, size_t max_triangles, struct draco_mesh *mesh);

/* Fills `into` with `width` components of one of glTF's types for each vertex. */
bool draco_mesh_attribute(const struct draco_mesh *mesh, uint32_t id, uint32_t component_type, uint32_t width,
                          void *into);
void draco_mesh_free(struct draco_mesh *mesh);
