/* Triangles in pairs, which Embree traces faster. Its quad is the triangles (0, 1, 3) and (2, 3, 1). */
#pragma once

#include "kernels/surface.h"
#include "kernels/texel.h"

struct quad {
    uint32_t corners[4];
};

/* A pairing holds, two bits each, the corner of the first and of the second triangle that the other lacks. */
enum { UNPAIRED = 3 << 2 };

/* Of a triangle and the one after it. */
static inline uint8_t quad_pairing(const struct triangle pair[2])
{
    for (uint32_t first = 0; first < 3; first++)
        for (uint32_t second = 0; second < 3; second++)
            if (pair[0].corners[(first + 1) % 3] == pair[1].corners[(second + 2) % 3]
                && pair[0].corners[(first + 2) % 3] == pair[1].corners[(second + 1) % 3]
                && pair[0].corners[first] != pair[1].corners[second])
                return first | second << 2;
    return UNPAIRED;
}

static inline struct quad quad_of(const struct triangle *pair, uint8_t pairing)
{
    const uint32_t *corners = pair->corners, first = pairing & 3;
    uint32_t opposite = pairing == UNPAIRED ? corners[2] : pair[1].corners[pairing >> 2];
    return (struct quad){{corners[first], corners[(first + 1) % 3], opposite, corners[(first + 2) % 3]}};
}

static inline float normal_fit(const struct scene *scene, uint32_t triangle, vec3 normal)
{
    return dot3(normalised(face_vector(triangle_corners(scene, scene->triangles[triangle]))), normal);
}

/* From a place on a quad, as Embree gives it with the face's normal, to one on a triangle. On the diagonal the normal
 * decides: across a fold, the wrong triangle could be met from its other side. */
static inline struct spot quad_spot(const struct scene *scene, uint32_t first, uint8_t pairing, vec2 place, vec3 normal)
{
    float beyond = place.x + place.y - 1;
    uint32_t second = (beyond > 0) & (pairing != UNPAIRED);
    if (fabsf(beyond) < 1e-5f && pairing != UNPAIRED)
        second = normal_fit(scene, first + 1, normal) > normal_fit(scene, first, normal);
    float u = fabsf((float)second - place.x), v = fabsf((float)second - place.y);
    float weights[] = {v, 1 - u - v, u, v};
    uint32_t turn = pairing >> 2 * second & 3;
    return (struct spot){first + second, {weights[2 - turn], weights[3 - turn]}};
}
