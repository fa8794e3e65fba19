/* One HDF5 file that is both the checkpoint and the result; docs/archive.md has its format.
 * One thread at a time may use these. Nothing that is read is trusted, and a file that is refused is left alone. */
#pragma once

#include "coordinator/archive/summary.h"

/* Quick, since it reads nothing large. Free the summary whatever this returns. */
bool archive_summarise(const char *path, struct summary *summary, struct error *error);

/* Reads all of the file against its checksums. */
bool archive_verify(const char *path, struct error *error);

/* Gives a bake that has been imported, and has the archive's identity, its atlas, layout, survey and progress. */
bool archive_resume(const char *path, struct bake *bake, struct error *error);

/* The guide of such a bake. It comes apart, since the workers need it first. */
bool archive_read_guide(const char *path, struct scene *scene, struct error *error);

/* Likewise the sides that its atlas was made for. */
bool archive_read_sides(const char *path, struct sides *sides, struct error *error);

/* Fills an empty bake with all that an export or a picture needs, opening no other file. Lightmaps that the archive
 * lacks are finished from its sums; otherwise the texels' sums and footings stay empty. `summary` may be NULL. */
bool archive_load(const char *path, struct bake *bake, struct summary *summary, struct error *error);

/* An archive that is being written beside the one that it will replace. */
struct draft;

/* Writes all but the lightmaps, which another thread may be finishing meanwhile. The arguments must outlive the
 * draft, and a failure shows when it is ended. */
struct draft *draft_begin(const char *path, const struct bake *bake, const struct progress *progress);

/* Adds the lightmaps, unless NULL, and sees all of it onto the disk. */
bool draft_end(struct draft *draft, const struct lightmaps *lightmaps, struct error *error);

/* Puts it in the archive's place, in one step. */
bool draft_commit(const struct draft *draft, struct error *error);

/* Follows draft_end, and removes a draft that was not committed. */
void draft_destroy(struct draft *draft);
