/* A bake as a pipeline of stages. Each is a function of the results before it, and its own result is kept in a cache
 * under a hash of those. So after an edit under --watch, whatever has the same inputs is found there and is not
 * computed again, and a resumed bake finds its results in the archive.
 *
 *     job -> document -> model -> surfaces -> scene -> sides -+-> guide ---------------------+
 *                                                             +-> occluders -> atlas -> survey -> progress -> lightmaps
 *
 * With light groups, their reach follows the survey, and the guides follow that.
 *
 * Call the functions in the order in which they are declared. */
#pragma once

#include "common/finish/early_finish.h"
#include "coordinator/archive/archive.h"
#include "coordinator/groups/mixing.h"
#include "coordinator/pilot/pilot.h"
#include "coordinator/pipeline/stage_cache.h"
#include "coordinator/schedule/view_culling.h"
#include "coordinator/update/kept_light.h"

/* A job as the command line gives it. */
struct job_source {
    const char *path;
    const char *const *overrides; /* each "KEY=VALUE" */
    size_t override_count;
};

/* An archive that a bake goes on from if it has the same identity. */
struct resumable {
    const char *path;
    struct identity identity;
};

/* One version of a job on its way through the stages. The pointers are the cache's, and NULL until their stage has run.
 */
struct pipeline {
    struct stage_references references;
    struct stage_references as_read; /* the import before the sides were applied */
    struct warnings warnings;        /* of all the stages so far */
    struct warnings scene_files; /* the paths that the document was read from or looked for at, if it was read now */
    const char *archive;         /* that it resumes, or NULL; the atlas and the guide are then that one's */
    struct messages *helpers;    /* as for tasks_run; set it once the other ranks have been sent this scene */
    bool overlaps;               /* The processors survey while a device traces. */
    bool is_verbatim;            /* whether its model is from model_build_verbatim */
    uint64_t job_key, document_key, atlas_key;

    struct imported_scene imported;
    struct identity identity;
    const struct sides *sides;
    const struct unwrapped_scene *unwrapped;
    const struct survey *survey;
    struct bake_parts parts; /* owned */

    /* These have an entry for each part. Tracing adds to the last two. */
    const struct guide *guides;
    struct progress *progress;
    struct view_culling *culling;
    atomic_ullong preparing_rays; /* as in struct archive_contents */

    /* While an update is being prepared: */
    const struct bake_state *earlier;       /* borrowed */
    struct surface_differences differences; /* owned */

    struct finished_parts finished; /* owned; what has been done early */
};

/* With `quiet`, warnings are collected and not printed. The cache must outlive it. */
struct pipeline *pipeline_create(struct stage_cache *cache, bool quiet);
void pipeline_destroy(struct pipeline *pipeline);

/* Reads the job, and refuses one that could not be finished. */
bool pipeline_read_job(struct pipeline *pipeline, const struct job_source *source, struct error *error);

/* Reads the scene, up to the flat one and its identity. `files_version` must change when the scene's files do. */
bool pipeline_import(struct pipeline *pipeline, uint64_t files_version, struct error *error);

/* Gives the scene that pipeline_choose_sides would import if it found these sides, which it then need not import again.
 * Returns false if they do not fit. The scene lasts as long as the pipeline. */
bool pipeline_import_with_sides(struct pipeline *pipeline, const struct resumable *archive, const struct sides *sides,
                                struct imported_scene *imported);

/* Settles whether the bake resumes `archive`, which may be NULL. Then finds or reads the sides of double-sided
 * triangles that get texels, and imports the scene again with those. */
bool pipeline_choose_sides(struct pipeline *pipeline, const struct resumable *archive, struct error *error);

/* Whether it goes on with sums that exist, in an archive or in the cache. */
bool pipeline_resumes(const struct pipeline *pipeline);

/* Makes a bake that resumes nothing an update of `earlier`, which must last until pipeline_carry_light has run. */
void pipeline_update_from(struct pipeline *pipeline, const struct bake_state *earlier);

/* Whether it is an update that may keep some of the earlier survey and sums. The unwrap needs neither. */
bool pipeline_carries_light(const struct pipeline *pipeline);

/* Frees the import that the sides have replaced, which only a later edit could use. */
void pipeline_drop_replaced_import(struct pipeline *pipeline);

/* Without light groups these two may run on two threads at once. With them, the guides are trained after the texels are
 * prepared. `pilot` keeps the training paths from one edit to the next. */
bool pipeline_train_guides(struct pipeline *pipeline, struct pilot *pilot, struct error *error);
bool pipeline_unwrap(struct pipeline *pipeline, struct error *error);

/* Finds the texels' validity, and gives the bake its sums: those of the same bake so far, or empty ones. */
bool pipeline_prepare_texels(struct pipeline *pipeline, struct error *error);

/* Does the same, but may return while the survey is under way. */
bool pipeline_begin_texels(struct pipeline *pipeline, struct error *error);

/* Gives an update the sums that are still right. */
bool pipeline_carry_light(struct pipeline *pipeline, const struct trial_tracer *tracer, struct update_tally *tally,
                          struct error *error);

/* Warns of inside-out objects and of lights that reach nothing. It may run beside the tracing. */
bool pipeline_diagnose(struct pipeline *pipeline, struct error *error);

/* Finishing calls this. It may be called ahead of that, beside the tracing. */
const struct seams *pipeline_find_seams(struct pipeline *pipeline);

/* The survey must have run in this pipeline, and ended. Stop the result before pipeline_finish. */
struct early_finish *pipeline_start_early_finish(struct pipeline *pipeline);

/* Its occluders are NULL if that fails. */
struct parts_to_finish pipeline_parts_to_finish(struct pipeline *pipeline, struct error *error);

/* Makes lightmaps of the sums as they are now. The caller owns them. */
bool pipeline_finish(struct pipeline *pipeline, struct lightmaps *lightmaps, struct error *error);

struct bake_state pipeline_state(const struct pipeline *pipeline);

/* What an archive of the bake holds beside its progress and lightmaps. */
struct archive_contents pipeline_contents(const struct pipeline *pipeline);
