/* The parts of an archive. Each has a file of its own, where its writer stands beside its reader. */
#pragma once

#include "coordinator/archive/summary.h"
#include "coordinator/archive/table.h"

/* The root's attributes, the identity, the workers and the warnings; on reading, the job and the pages too. */
void header_write(struct store *store, const struct summary *summary, const struct bake *bake,
                  const struct progress *progress);
void header_read(struct store *store, struct summary *summary);

/* The job and the scene, and the lamps and sky as they were lit. */
void inputs_write(struct store *store, const struct bake *bake);
struct bytes inputs_read_glb(struct store *store);
void inputs_read_rest(struct store *store, struct bake *bake); /* once the bake has its document and model */

/* The point or spot most like a lamp that has a profile or a cookie; any other as it is. */
struct light plain_lamp(const struct scene *scene, const struct light *light);

/* Reading takes the bake's job and model. */
void atlas_write(struct store *store, const struct bake *bake);
void atlas_read(struct store *store, struct bake *bake);
struct page *atlas_read_pages(struct store *store, size_t *count);

/* The sides of double-sided triangles, and the backdrops. The caller owns what is read. */
void sides_write(struct store *store, const struct bake *bake);
struct backdrops backdrops_read(struct store *store);

/* The survey and the sums. Reading takes the bake's layout, and gives the probes' places to a scene that has none. */
void results_write(struct store *store, const struct bake *bake, const struct progress *progress);
void results_read_texels(struct store *store, struct bake *bake);
void results_read_probes(struct store *store, struct bake *bake);
bool sums_have_tail(const struct sums *sums);

/* Reading takes the bake's atlas and layers. */
void images_write(struct store *store, const struct lightmaps *lightmaps);
void images_read(struct store *store, struct bake *bake);

/* The pilot's guide, if the bake has one. */
void guide_write(struct store *store, const struct scene *scene);
void guide_read(struct store *store, struct scene *scene);
