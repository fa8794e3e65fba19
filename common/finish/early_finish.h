/* Finishes pages on this rank while a device still traces later ones. Texels of one sample count are traced in the
 * order of their numbers, so the pages converge one after another during the last pass, which is half of the work. */
#pragma once

#include "common/finish/finish.h"

struct early_finish;

/* Hears on the finishing thread that the first `count` pages are done. The arguments last only for the call, but the
 * arrays that they point to last as long as the sums and the lightmaps do. */
struct page_listener {
    void (*pages_are_done)(void *context, const struct sums *sums, const struct lightmap *pages, size_t count);
    void *context;
};

/* Starts a thread that fills the empty `pages`. A lone page cannot be finished early, and only gets its buffers. The
 * survey must have ended. The inputs' seams, sums and helpers are not used. With `makes_gbuffers`, it makes those of
 * all pages while it waits, which takes their memory. */
struct early_finish *early_finish_start(const struct finish_inputs *inputs, bool makes_gbuffers,
                                        struct finished_pages *pages);

/* Says that the sums of the first `count` texels will not change any more. `early` may be NULL. */
void early_finish_offer(struct early_finish *early, const struct sums *sums, uint32_t count);

/* Call this before the first offer. `early` may be NULL. */
void early_finish_listen(struct early_finish *early, struct page_listener listener);

/* Waits for the page under way, if there is one, and frees `early`, which may be NULL. */
void early_finish_stop(struct early_finish *early);
