/* Exports a finished bake as files that an engine loads: the scene with lightmap UVs, the images and a manifest. */
#pragma once

#include "coordinator/atlas/baked_scene.h"

enum target { TARGET_PLAIN, TARGET_THREE, TARGET_BABYLON, TARGET_BEVY, TARGET_GODOT, TARGET_UNITY, TARGET_BLENDER };

enum encoding {
    ENCODING_DEFAULT,
    ENCODING_EXR,
    ENCODING_EXR_HALF,
    ENCODING_HDR,
    ENCODING_KTX2,
    ENCODING_RGBM,
    ENCODING_BC6H,
    ENCODING_ASTC
};

static inline bool encoding_has_blocks(enum encoding encoding)
{
    return encoding == ENCODING_BC6H || encoding == ENCODING_ASTC;
}

#define EXPOSURE_AUTO (-1.0f)

/* A zeroed one, with the two paths, is the plain export. */
struct export_options {
    const char *output;     /* -o: a folder, or the name of one self-contained .glb */
    const char *archive;    /* where the bake was read from, which is never overwritten */
    enum target target;     /* --target */
    enum encoding encoding; /* --encoding; the default is the target's */
    float exposure;         /* --exposure: a factor on all light, EXPOSURE_AUTO, or 0 for the target's default */
    bool keep_lights;       /* --keep-lights: a target's scene keeps its baked lamps */
    bool keep_materials;    /* --keep-materials: a target's materials ignore the job's rules */
    bool groups, scenarios; /* --groups, --scenarios; both need the lightmaps of the light groups */
};

/* Writes every file or none. */
bool export_bake(const struct baked_scene *baked, const struct export_options *options, struct error *error);
