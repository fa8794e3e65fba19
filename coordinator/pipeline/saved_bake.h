/* Opens an archive for `export`, `render` and `view`, which read no other file, and for an update. */
#pragma once

#include "coordinator/archive/archive.h"
#include "coordinator/atlas/baked_scene.h"
#include "coordinator/update/bake_state.h"

/* It owns all of these, and must not move. A zeroed one is empty. */
struct saved_bake {
    struct job job;
    struct document document;
    struct model model;
    struct scene scene;
    struct light_sources sources;
    struct identity identity;
    struct unwrapped_scene unwrapped;
    struct survey survey;      /* of the probes, and of the texels only if their sums were read */
    struct reach reach;        /* only if they were */
    struct bake_parts parts;   /* likewise */
    struct progress *progress; /* for each part; it always has the totals and the probes */
    bool complete;

    struct lightmaps lightmaps;
    vec3 *group_harmonics;
    vec3 factors[MAX_GROUPS]; /* of the scenario that these two and the lightmaps' pages show */
    struct relit_scene mixed;
    vec3 *harmonics;
};

/* Imports the archive's scene, and finishes the lightmaps if it holds sums alone. It shows the first scenario. Free it
 * after a failure too. */
bool saved_bake_load(const char *path, struct saved_bake *bake, struct error *error);

/* Does the same, but also has the lightmaps of the light groups. */
bool saved_bake_load_groups(const char *path, struct saved_bake *bake, struct error *error);

/* Shows another scenario of a bake that has those. */
void saved_bake_show(struct saved_bake *bake, size_t scenario);
struct baked_scene saved_bake_view(const struct saved_bake *bake);

/* Imports the scene as it was baked, and lays out its atlas. The files of its lights are looked for beside `job_path`.
 * If they are not the same any more, the state has no light. */
bool saved_bake_load_state(const char *path, const char *job_path, struct saved_bake *bake, struct bake_state *state,
                           struct error *error);

/* Fills the survey, the parts and the sums of such a state, which must have light. */
bool saved_bake_load_sums(const char *path, struct saved_bake *bake, struct error *error);
void saved_bake_free(struct saved_bake *bake);

/* As unwrapped_scene_lay_out, with a message that blames the archive at `path`. */
bool lay_out_archived_atlas(const char *path, const struct model *model, struct unwrapped_scene *unwrapped,
                            struct error *error);
