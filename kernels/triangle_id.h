/* Names any triangle that a ray can hit. One in world space goes by its index in the scene's triangles. One of an
 * instance has that instance's index plus 1 in the high half, and its index in prototype_triangles in the low half.
 * Texels lie only on the first kind, so code for those keeps to 32 bits. */
#pragma once

#include "kernels/portable.h"

#ifdef WITHOUT_INSTANCES
typedef uint32_t triangle_id; /* This spares a GPU's registers. */
enum { MAY_HAVE_INSTANCES = 0 };
#else
typedef uint64_t triangle_id;
enum { MAY_HAVE_INSTANCES = 1 };
#endif

/* `instance` is NONE for a triangle in world space. */
INLINE triangle_id triangle_id_of(uint32_t instance, uint32_t index)
{
    return (triangle_id)((uint64_t)(instance + 1) << 32 | index);
}

/* Returns NONE for a triangle in world space. */
INLINE uint32_t instance_of(triangle_id triangle)
{
    return (uint32_t)((uint64_t)triangle >> 32) - 1;
}

INLINE bool is_instanced(triangle_id triangle)
{
    return instance_of(triangle) != NONE;
}

/* A 32-bit seed for hashes. For a triangle in world space it is the index. */
INLINE uint32_t triangle_seed(triangle_id triangle)
{
    return (uint32_t)triangle + (instance_of(triangle) + 1) * 0x9e3779b9u;
}
