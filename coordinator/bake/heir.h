/* What the bake of an edited job takes over from the one before it. */
#pragma once

#include "coordinator/bake.h"

/* Between prepare_job and prepare_scene: borrows what need not be imported again. The earlier bake is left as it is,
 * and must outlive the heir unless that succeeds it. `unchanged` is whether its document's files are. */
void heir_borrow(struct bake *heir, const struct bake *earlier, bool unchanged);

/* Once it is imported: whether it goes on with the earlier bake, or an unwrap would give it that one's layout. */
bool heir_keeps_layout(const struct bake *heir, const struct bake *earlier);

/* Then, once nothing reads the earlier bake: takes what it borrowed. With `inherits`, which needs heir_keeps_layout,
 * it also takes the layout, and the survey, sight, guide and progress as far as they still hold. The earlier bake then
 * keeps only its job, model and identity. */
void heir_succeed(struct bake *heir, struct bake *earlier, bool inherits);
