#include "coordinator/bake/recheck.h"

#include <string.h>

#include "coordinator/bake/identity.h"
#include "coordinator/survey/inverted.h"
#include "coordinator/visibility/unreached.h"

void recheck_note_unwrap(struct recheck *recheck, const struct bake *bake)
{
    recheck->unwrap_warning_count = bake->layout_warnings.count;
}

/* Models that share a layout have the same instances. */
static bool any_is_renamed(const struct model *model, const struct model *earlier)
{
    for (size_t i = 0; i < model->instance_count; i++)
        if (strcmp(model->instances[i].name, earlier->instances[i].name) != 0)
            return true;
    return false;
}

static void keep_first(struct warnings *warnings, size_t count)
{
    while (warnings->count > count)
        free(warnings->texts[--warnings->count]);
}

static void repeat_unwrap_warnings(struct bake *bake)
{
    struct atlas atlas = {0};
    atlas_build(&bake->model, &bake->scene, &bake->job, &atlas, &bake->layout_warnings, &(struct error){0});
    atlas_free(&atlas);
}

static void *repeat_survey_warnings(void *context)
{
    struct bake *bake = context;
    struct ground ground;
    if (ground_create(&ground, &bake->scene, &(struct error){0})) {
        warn_of_inverted_objects(&bake->model, &ground, &bake->layout_warnings);
        warn_of_unreached_lights(&bake->model, &bake->scene, ground.tracer, &bake->layout_warnings);
        ground_free(&ground);
    }
    return NULL;
}

void recheck_begin(struct recheck *recheck, struct bake *bake, const struct bake *earlier)
{
    bool renamed = any_is_renamed(&bake->model, &earlier->model);
    if (!renamed && identity_equal(&bake->identity, &earlier->identity))
        return;
    /* An archive does not say which of its warnings are the unwrap's. */
    size_t of_unwrap = bake->resumed ? bake->layout_warnings.count : recheck->unwrap_warning_count;
    keep_first(&bake->layout_warnings, renamed ? 0 : of_unwrap);
    if (renamed && of_unwrap)
        repeat_unwrap_warnings(bake);
    recheck_note_unwrap(recheck, bake);
    if (bake->survey.footings) /* Otherwise a whole new survey follows. */
        recheck->task = aside_begin(repeat_survey_warnings, bake);
}

void recheck_end(struct recheck *recheck)
{
    aside_end(&recheck->task);
}
