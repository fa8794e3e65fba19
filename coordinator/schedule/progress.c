#include "coordinator/schedule/progress.h"

#include <stdlib.h>

struct progress progress_create(uint32_t texel_count, const struct scene *scene)
{
    struct progress progress = {.bright_path = -1};
    sums_create(&progress.texels, texel_count, texel_term_count(scene->settings.layers));
    sums_create_for_probes(&progress.probes, scene->probe_count);
    return progress;
}

void progress_free(struct progress *progress)
{
    sums_free(&progress->texels);
    sums_free(&progress->probes);
    free(progress->workers);
    *progress = (struct progress){0};
}
