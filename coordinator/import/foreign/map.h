/* A map is a material's use of an image, with the options that OBJ and FBX have for it. */
#pragma once

#include <assimp/material.h>

#include "coordinator/import/foreign/conversion.h"
#include "coordinator/import/gltf/rgba_image.h"

/* Along one axis of glTF's UVs, the image is read at scale * uv + offset. */
struct map_axis {
    double scale, offset;
    bool clamped;
};

static inline bool same_axis(struct map_axis a, struct map_axis b)
{
    return a.scale == b.scale && a.offset == b.offset && a.clamped == b.clamped;
}

struct foreign_map {
    const char *name;   /* of the image, as the file wrote it; NULL: there is no such map */
    const char *folder; /* of the MTL file, relative to the scene's; ends in a slash, or is empty */
    struct map_axis axes[2];
    double base, gain; /* a value from 0 to 1 counts as base + gain * value */
    char channel;      /* the opacity's channel: r, g, b, m for alpha, l for luminance, or 0 if not given */
};

struct foreign_map map_read(const struct conversion *conversion, size_t material, enum aiTextureType type);

/* Applies the base and the gain to the colours. */
void map_adjust(const struct foreign_map *map, struct rgba_image *image);

/* glTF keeps opacity in the base colour's alpha, under the same transform. So this merges a colour map and an
 * opacity map into one image, and gives its transform in `axes`, which may differ from both maps'. The opacity image is
 * overwritten. */
struct rgba_image maps_merge(const struct conversion *conversion, size_t material, const struct foreign_map maps[2],
                             struct rgba_image images[2], struct map_axis axes[2]);
