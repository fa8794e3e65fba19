/* The parts of an archive. Each has a file of its own, where its writer stands beside its reader. */
#pragma once

#include "coordinator/archive/archive.h"
#include "coordinator/archive/table.h"

struct archive {
    struct store *store;
    struct summary summary;
};

/* The root's attributes, the identity, the workers and the warnings; on reading, the job and the pages too. */
void header_write(struct store *store, const struct summary *summary, const struct warnings *warnings,
                  const struct progress *progress);
void header_read(struct store *store, struct summary *summary);

/* The job and the scene, and the lamps and sky as they were lit. */
void inputs_write(struct store *store, const struct imported_scene *imported);

/* The point or spot most like a lamp that has a profile or a cookie; any other as it is. */
struct light plain_lamp(const struct scene *scene, const struct light *light);

void atlas_write(struct store *store, const struct model *model, const struct unwrapped_scene *unwrapped);
struct page *atlas_read_pages(struct store *store, size_t *count);

void sides_write(struct store *store, const struct sides *sides, const struct backdrops *backdrops);

/* The survey and the sums. */
void results_write(struct store *store, const struct archive_contents *contents, const struct progress *progress);
bool sums_have_tail(const struct sums *sums);

void images_write(struct store *store, const struct lightmaps *lightmaps);
void guide_write(struct store *store, const struct guide *guide);
