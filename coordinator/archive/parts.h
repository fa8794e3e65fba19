/* The parts of an archive. Each has a file of its own, where its writer stands beside its reader. */
#pragma once

#include "coordinator/archive/archive.h"
#include "coordinator/archive/h5_table.h"

struct archive {
    struct h5_file *h5;
    struct summary summary;
};

/* The root's attributes, the identity, the workers and the warnings; on reading, the job and the pages too. */
void header_write(struct h5_file *h5, const struct summary *summary, const struct warnings *warnings,
                  const struct progress *progress);
void header_read(struct h5_file *h5, struct summary *summary);

/* The job and the scene, and the lamps and sky as they were lit. */
void inputs_write(struct h5_file *h5, const struct imported_scene *imported);

/* The point or spot most like a lamp that has a profile or a cookie; any other as it is. */
struct light plain_lamp(const struct scene *scene, const struct light *light);

void atlas_write(struct h5_file *h5, const struct model *model, const struct unwrapped_scene *unwrapped);
struct page *atlas_read_pages(struct h5_file *h5, size_t *count);

void sides_write(struct h5_file *h5, const struct sides *sides, const struct backdrops *backdrops);

/* The survey and the sums. */
void results_write(struct h5_file *h5, const struct archive_contents *contents, const struct progress *progress);
bool sums_have_tail(const struct sums *sums);

void images_write(struct h5_file *h5, const struct lightmaps *lightmaps);
void guide_write(struct h5_file *h5, const struct guide *guide);
