/* The private interface between the parts of an archive. Each part has one file, with its writer and its reader. */
#pragma once

#include "coordinator/archive/archive.h"
#include "coordinator/archive/h5_table.h"

struct archive {
    struct h5_file *h5;
    struct summary summary;
    const struct texel_place *same_places; /* a layout's, once they are known to be the file's too */
};

/* Writes the root's attributes, the identity, the workers and the warnings. The reader also reads the job and the
 * pages. */
void header_write(struct h5_file *h5, const struct summary *summary, const struct warnings *given,
                  const struct progress *progress, size_t part_count);
void header_read(struct h5_file *h5, struct summary *summary);

/* Changes the header of a finished archive to that of a run which has traced nothing. */
void header_write_idle_run(struct h5_file *h5, struct summary summary, const struct timing *timing);

/* Writes the job, the scene, and the lamps and sky that were baked. */
void inputs_write(struct h5_file *h5, const struct imported_scene *imported);

/* Returns the point or spot light that best matches a lamp with an IES profile or a cookie. Any other lamp is
 * returned unchanged. */
struct light plain_lamp(const struct scene *scene, const struct light *light);

void atlas_write(struct h5_file *h5, const struct model *model, const struct unwrapped_scene *unwrapped);
struct page *atlas_read_pages(struct h5_file *h5, size_t *count);

void sides_write(struct h5_file *h5, const struct sides *sides, const struct backdrops *backdrops);

/* The first writes the texels' places and validities, and the second their sums and the probes. */
void survey_write(struct h5_file *h5, const struct archive_contents *contents);
void progress_write(struct h5_file *h5, const struct archive_contents *contents, const struct progress *progress,
                    size_t texels_done);

/* Writes the sums of the first texels of a bake without light groups, ahead of progress_write. */
void final_texels_write(struct h5_file *h5, const struct sums *sums, struct h5_step step);

/* Between these two, paths are relative to the group that has one part's guide, cache and sums. */
void enter_part(struct h5_file *h5, const struct job *job, size_t part);
void leave_part(struct h5_file *h5);

/* These are for the part that is entered, which is a light group. What is read has tiles alone, and owns them. */
void reach_write(struct h5_file *h5, const struct bake_part *part);
struct layout reach_read_tiles(struct h5_file *h5);

bool sums_have_tail(const struct sums *sums);

/* Writes the images of a page that stitching does not change. The first `pages_done` pages have had that. */
void final_images_write(struct h5_file *h5, size_t page, const struct lightmap *lightmap);
void images_write(struct h5_file *h5, const struct lightmaps *lightmaps, size_t pages_done);

void group_images_write(struct h5_file *h5, const struct job *job, const struct lightmaps *lightmaps);
void light_cache_read(struct h5_file *h5, const struct layout *layout, struct cache_progress *cache);
void light_cache_write(struct h5_file *h5, const struct cache_progress *cache);
void guide_write(struct h5_file *h5, const struct guide *guide);
