/* Builds the phases of the light cache, by handing out leases of their cells' anchors. A phase is begun when a texel or
 * probe first needs it. */
#pragma once

#include "common/survey/survey.h"
#include "coordinator/schedule/progress.h"
#include "coordinator/schedule/task.h"

struct cache_cell {
    uint32_t anchor;      /* a texel */
    uint32_t first_entry; /* that of the first quad of its square */
    uint16_t columns;     /* of quads on its page */
    uint16_t places;      /* a bit for each of its texels in the square, row by row */
};

struct cache_builder {
    struct cache_progress *progress; /* borrowed, as the next two are */
    const struct layout *layout;
    const struct survey *survey;
    bool ample_bounces; /* Without them no phase reads another, so the first stays empty. */
    uint32_t delivered; /* how many phases the scheduler's caller has sent out; all, if the bake is traced */

    /* While a phase is being built: */
    struct cache_cell *cells; /* owned; those that had no light when it was begun or resumed */
    uint32_t unanswered;
    struct bucket_queue waiting;
};

/* Returns the first sample that needs a phase which the workers lack, or NONE. */
uint32_t cache_builder_sample_limit(const struct cache_builder *builder);

/* Returns false if there is nothing to hand out until the cells are known, an answer arrives or a phase is delivered.
 */
bool cache_builder_take(struct cache_builder *builder, const struct lease_size *size, struct lease_task *task);
void cache_builder_list_items(const struct cache_builder *builder, const struct lease_task *task,
                              struct lease_item *items);
void cache_builder_requeue(struct cache_builder *builder, const struct lease_task *task);

/* Returns how many of the answer's cells were still without light. `rows` has `term_count` terms for each cell. */
uint32_t cache_builder_merge(struct cache_builder *builder, const struct lease_task *task, const vec4 *rows,
                             uint32_t term_count);
void cache_builder_free(struct cache_builder *builder);
