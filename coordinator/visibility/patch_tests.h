/* What rays and samples say about one patch of a double-sided primitive. */
#pragma once

#include "coordinator/visibility/patches.h"
#include "coordinator/visibility/space.h"

/* A double-sided primitive of the document, with its lightmapped instances. */
struct double_sided_primitive {
    const struct model *model;
    const struct primitive *primitive;
    const uint32_t *instances; /* in the model */
    uint32_t instance_count;
    struct patches patches;
};

/* Whether the side can be seen at any instance. */
bool patch_side_is_seen(const struct open_space *space, const struct double_sided_primitive *source, uint32_t patch,
                        bool back);

/* Whether the patch's back is the outside of an interior: it is far more open than its front, or is the underside of a
 * floor with nothing below. */
bool patch_is_outer_shell(const struct open_space *space, const struct double_sided_primitive *source, uint32_t patch);

/* Means over a patch's area and its instances. */
struct patch_traits {
    vec3 face_normal;       /* in the scene's space */
    float normal_agreement; /* the absolute cosine between the shading normal and the face's */
    float clear_share;      /* of the area, where a cut-out is not there */
    bool is_card;           /* it is foliage with normals of its own, whose texels gather light from both sides */
    bool doubled;           /* its object has reversed triangles in the same place */
    bool free_standing;     /* other geometry continues it across fewer than half of its open edges */
};

struct patch_traits patch_traits_of(const struct open_space *space, const struct double_sided_primitive *source,
                                    uint32_t patch);
