/* Makes the G-buffer of a whole page, with the help of other ranks. */
#pragma once

#include "common/survey/gbuffer.h"
#include "common/tasks/tasks.h"

/* `validities` are those of the page's texels, and `helpers` is as for tasks_run. */
void page_gbuffer_create(struct gbuffer *gbuffer, const struct occluders *occluders, const struct layout *layout,
                         uint32_t page, const struct texel_validity *validities, struct messages *helpers);
