/* The steps of finishing that need no other page: denoising, filling and fixing leaks under walls. Each page is a task,
 * which any rank can run. */
#pragma once

#include "common/finish/fill.h"

struct page_finishing_parameters {
    enum denoiser denoiser;            /* the one that runs */
    size_t first_page;                 /* that of task 0 */
    struct messages *band_helpers;     /* as for tasks_run; NULL if the pages themselves are shared */
    struct page_buffers **ahead;       /* as in struct finished_pages, which the task empties; or NULL */
    const struct uv_lookup *uv_lookup; /* borrowed; NULL if the pages are shared, and each rank makes its own */
    bool cached;                       /* as in struct sums */
    struct gbuffer *gbuffers;          /* as in struct finished_pages, which the tasks empty; NULL if they are shared */
    const struct gbuffer *whole_gbuffers; /* as in struct finish_inputs; NULL if the pages are shared */
};

/* The context of TASKS_FINISH_PAGES. */
struct page_finishing_context {
    const struct texel_validity *validities;
    const struct sums *sums;
    struct finished_pages *pages; /* The tasks fill in its pages, and leave its count. */
};
