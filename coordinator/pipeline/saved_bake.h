/* Opens an archive for `export`, `render` and `view`, which read no other file. */
#pragma once

#include "coordinator/archive/archive.h"
#include "coordinator/atlas/baked_scene.h"

/* It owns all of these. A zeroed one is empty. */
struct saved_bake {
    struct job job;
    struct document document;
    struct model model;
    struct scene scene;
    struct unwrapped_scene unwrapped;
    struct survey survey;     /* of the probes, and of the texels only if the archive had no lightmaps */
    struct progress progress; /* likewise */
    struct lightmaps lightmaps;
};

/* Imports the archive's scene, and finishes the lightmaps if it holds sums alone. Free it after a failure too. */
bool saved_bake_load(const char *path, struct saved_bake *bake, struct error *error);
void saved_bake_free(struct saved_bake *bake);

struct baked_scene saved_bake_view(const struct saved_bake *bake);

/* As unwrapped_scene_lay_out, with a message that blames the archive at `path`. */
bool lay_out_archived_atlas(const char *path, const struct model *model, struct unwrapped_scene *unwrapped,
                            struct error *error);
