/* Reads and writes the archive: one HDF5 file that is both the checkpoint and the result. docs/archive.md has its
 * format. Reading it computes nothing; the pipeline imports the scene and finishes the lightmaps.
 *
 * Only one thread at a time may use these functions. Nothing that is read is trusted, and a refused file is never
 * changed. */
#pragma once

#include <stdatomic.h>

#include "common/finish/finish.h"
#include "coordinator/archive/summary.h"

/* This is quick, since it reads no large array. Free the summary even after a failure. */
bool archive_summarise(const char *path, struct summary *summary, struct error *error);

/* Checks the whole file against its checksums. */
bool archive_verify(const char *path, struct error *error);

/* An archive that is open for reading. The first failure goes to the error that it was opened with, and later reads do
 * nothing. The caller owns what is read, even after a failure. */
struct archive;

/* Never returns NULL. Unless `expected` is NULL, an archive with another identity is a failure. */
struct archive *archive_open(const char *path, const struct identity *expected, struct error *error);
bool archive_is_ok(const struct archive *archive);
const struct summary *archive_summary(const struct archive *archive);

/* Frees the archive, and returns whether every read succeeded. */
bool archive_close(struct archive *archive);

/* These read the scene as a .glb, and the paths of the files that it came from. */
struct bytes archive_read_glb(struct archive *archive);
void archive_read_source_paths(struct archive *archive, struct document *document);

/* Whether it has this very job and scene, from the same files. The identity covers only what decides the light. */
bool archive_has_inputs(struct archive *archive, const struct imported_scene *imported);

struct backdrops archive_read_backdrops(struct archive *archive);
void archive_read_sides(struct archive *archive, struct sides *sides);

/* `guides`, and `progress` below, have an entry for each of the bake's parts. */
void archive_read_guides(struct archive *archive, const struct job *job, struct guide *guides);

/* These give a flat scene the lamps and sky that rendering needs, and the probes' positions. */
void archive_read_lights(struct archive *archive, const double origin[3], struct scene *scene);
void archive_read_probe_places(struct archive *archive, const double origin[3], struct scene *scene);

/* Gives each group its sky, after the scene has got the sum of them. */
void archive_read_skies(struct archive *archive, const struct job *job, const struct scene *scene,
                        struct light_sources *sources);

/* Fills the atlas and its warnings. The model is that of the archive's scene. */
void archive_read_atlas(struct archive *archive, const struct model *model, struct unwrapped_scene *unwrapped);

/* These three need the atlas laid out, since they match the file's texels to the layout's by their places. */
void archive_read_texel_survey(struct archive *archive, const struct unwrapped_scene *unwrapped, struct survey *survey);
void archive_read_reach(struct archive *archive, const struct imported_scene *imported, const struct layout *whole,
                        const struct survey *survey, struct reach *reach);

/* This reads the light cache too. Call it after archive_read_totals_and_probes. */
void archive_read_texel_sums(struct archive *archive, const struct job *job, const struct unwrapped_scene *unwrapped,
                             const struct bake_parts *parts, struct progress *progress);

void archive_read_probe_survey(struct archive *archive, uint32_t probe_count, struct survey *survey);
void archive_read_totals_and_probes(struct archive *archive, const struct job *job, uint32_t probe_count,
                                    struct progress *progress);

/* Call this only if the summary names a denoiser. Any other archive holds sums and no lightmaps. */
void archive_read_lightmaps(struct archive *archive, struct lightmaps *lightmaps);

/* Call this after that, and only if job_has_mix. */
void archive_read_group_lightmaps(struct archive *archive, const struct job *job, struct lightmaps *lightmaps);

/* A new archive that is being written to a temporary file beside the one that it will replace. It is written in three
 * steps, each of which can be taken as soon as its inputs exist. An archive may have two writers at once. The arguments
 * must outlive the writer. A failure in any step is reported by archive_writer_end. */
struct archive_writer;

/* Writes all that tracing does not change. `cancelled` is as for h5_create. */
struct archive_writer *archive_writer_begin(const char *path, const struct archive_contents *contents,
                                            const atomic_bool *cancelled);

/* Returns whether no step has failed so far, and the temporary file is still there. */
bool archive_writer_is_ok(const struct archive_writer *writer);

/* Before the second step, adds what will not change any more of the first `count` pages, which have been finished
 * early: their texels' sums, and their images that hold no light. Later calls add further pages. The bake has no light
 * groups, and the writer must end with the lightmaps of these pages. */
void archive_writer_add_early_pages(struct archive_writer *writer, const struct sums *sums,
                                    const struct lightmap *pages, size_t count);
void archive_writer_add_sums(struct archive_writer *writer, const struct progress *progress);

/* Adds the lightmaps, unless they are NULL, and flushes the file to disk. */
bool archive_writer_end(struct archive_writer *writer, const struct lightmaps *lightmaps, struct error *error);

/* Takes all three steps for a run that has had nothing to do. The new file is a copy of the archive, whose summary is
 * given, with that run's times and no rays or workers. Returns NULL on failure. */
struct archive_writer *archive_writer_copy(const char *path, const struct summary *summary,
                                           const struct timing *timing);

/* Atomically replaces the archive with the new file. */
bool archive_writer_commit(const struct archive_writer *writer, struct error *error);

/* Removes the temporary file if that was not committed. The writer may be NULL, or at any step. */
void archive_writer_destroy(struct archive_writer *writer);
