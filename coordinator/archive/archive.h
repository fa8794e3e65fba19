/* One HDF5 file that is both the checkpoint and the result; docs/archive.md has its format. Reading it computes
 * nothing: the pipeline imports the scene and finishes the lightmaps.
 *
 * One thread at a time may use these. Nothing that is read is trusted, and a file that is refused is left alone. */
#pragma once

#include "coordinator/archive/summary.h"
#include "coordinator/finish/finish.h"

/* Quick, since it reads nothing large. Free the summary whatever this returns. */
bool archive_summarise(const char *path, struct summary *summary, struct error *error);

/* Reads all of the file against its checksums. */
bool archive_verify(const char *path, struct error *error);

/* An archive that is open for reading. The first failure goes to the error that it was opened with, and later reads do
 * nothing. The caller owns what is read, even after a failure. */
struct archive;

/* Never NULL. Unless `expected` is NULL, it fails for an archive of another identity. */
struct archive *archive_open(const char *path, const struct identity *expected, struct error *error);
bool archive_is_ok(const struct archive *archive);
const struct summary *archive_summary(const struct archive *archive);

/* Frees it, and says whether all went well. */
bool archive_close(struct archive *archive);

/* The scene as a .glb, and the paths of the files that it came from. */
struct bytes archive_read_glb(struct archive *archive);
void archive_read_source_paths(struct archive *archive, struct document *document);

struct backdrops archive_read_backdrops(struct archive *archive);
void archive_read_sides(struct archive *archive, struct sides *sides);
void archive_read_guide(struct archive *archive, struct guide *guide);

/* Gives a flat scene the lamps and the sky as pictures need them, and the probes' places. */
void archive_read_lights(struct archive *archive, const double origin[3], struct scene *scene);
void archive_read_probe_places(struct archive *archive, const double origin[3], struct scene *scene);

/* Fills the atlas and its warnings. The model is that of the archive's scene. */
void archive_read_atlas(struct archive *archive, const struct model *model, struct unwrapped_scene *unwrapped);

/* These two need the atlas laid out, since they match the file's texels to the layout's by their places. */
void archive_read_texel_survey(struct archive *archive, const struct unwrapped_scene *unwrapped, struct survey *survey);
void archive_read_texel_sums(struct archive *archive, const struct unwrapped_scene *unwrapped,
                             struct progress *progress);

void archive_read_probe_survey(struct archive *archive, uint32_t probe_count, struct survey *survey);
void archive_read_totals_and_probes(struct archive *archive, uint32_t probe_count, struct progress *progress);

/* Only for an archive whose summary names a denoiser: any other holds sums alone. */
void archive_read_lightmaps(struct archive *archive, struct lightmaps *lightmaps);

/* An archive that is being written beside the one that it will replace. */
struct archive_writer;

/* Writes all but the lightmaps, which another thread may be finishing meanwhile. The arguments must outlive the
 * draft, and a failure shows when it is ended. */
struct archive_writer *archive_writer_begin(const char *path, const struct archive_contents *contents,
                                            const struct progress *progress);

/* Adds the lightmaps, unless NULL, and sees all of it onto the disk. */
bool archive_writer_end(struct archive_writer *writer, const struct lightmaps *lightmaps, struct error *error);

/* Puts it in the archive's place, in one step. */
bool archive_writer_commit(const struct archive_writer *writer, struct error *error);

/* Follows archive_writer_end, and removes a draft that was not committed. */
void archive_writer_destroy(struct archive_writer *writer);
