#include "coordinator/survey/survey.h"

#include <string.h>

bool survey_scene(const struct model *model, const struct scene *scene, const struct layout *layout,
                  struct survey *survey, struct warnings *warnings, struct error *error)
{
    (void)model, (void)warnings, (void)error;
    survey->footings = allocate(layout->texel_count, sizeof *survey->footings);
    for (uint32_t i = 0; i < layout->texel_count; i++)
        survey->footings[i].lift = FULL_LIFT;
    survey->valid_probes = memset(allocate(scene->probe_count, 1), 1, scene->probe_count);
    return true;
}

void survey_free(struct survey *survey)
{
    free(survey->footings);
    free(survey->valid_probes);
    *survey = (struct survey){0};
}
