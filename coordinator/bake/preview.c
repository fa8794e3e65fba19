#include "coordinator/bake/preview.h"

#include <semaphore.h>

#include "common/layout_subset.h"
#include "common/scene.h"
#include "coordinator/update/nearest_texels.h"

enum { TEXELS_PER_THREAD = 4096 }; /* about a tenth of a second's work */

struct preview_tracer {
    struct relit_scene lit;
    struct worker *worker; /* NULL if it has failed */
    sem_t answered;
};

static void take_answer(void *context, struct lease *lease, const struct error *failure)
{
    (void)lease, (void)failure; /* Only a device can be lost. */
    sem_post(&((struct preview_tracer *)context)->answered);
}

/* A forecast of one path gives a BVH with no splits, which the update's occluders then share. A failure is left for
 * those to report. */
static void *load_scene(void *context)
{
    static const struct guide no_guide;
    struct preview_tracer *tracer = context;
    const struct worker_options options = {DEVICE_CPU, parallel_threads(), .answered = take_answer, .context = tracer};
    struct scene scene = tracer->lit.scene;
    scene.settings.layers = scene.settings.cached = 0;
    scene.forecast = (struct forecast){.paths = 1};
    struct error error;
    struct worker *worker = worker_create(&options, &error);
    if (worker && worker_load_scene(worker, &scene, &error) && worker_load_guide(worker, &no_guide, &error))
        tracer->worker = worker;
    else
        worker_destroy(worker);
    return NULL;
}

/* No survey has seen the edit yet, so all of each texel counts as open. */
static void trace_texels(struct preview_tracer *tracer, const struct layout *texels, struct viewer *viewer)
{
    struct lease *lease = allocate(1, sizeof *lease);
    *lease = (struct lease){{.kind = LEASE_TEXELS, .item_count = texels->texel_count, .sample_count = FIRST_PASS},
                            .items = allocate(texels->texel_count, sizeof *lease->items)};
    for (uint32_t i = 0; i < texels->texel_count; i++)
        lease->items[i].index = i;
    worker_submit(tracer->worker, lease);
    while (sem_wait(&tracer->answered) != 0)
        continue;
    struct sums sums;
    sums_create(&sums, texels->texel_count, BASIC_TERMS);
    for (uint32_t i = 0; i < sums.count; i++)
        sums_add(&sums, i, (const vec4 *)lease->answer + (size_t)i * BASIC_TERMS, FIRST_PASS);
    viewer_add_preview(viewer, texels, &sums);
    sums_free(&sums);
    lease_destroy(lease);
}

static void *trace_preview(void *context)
{
    const struct preview *preview = context;
    struct preview_tracer tracer = {
        .lit = relit_scene_create(preview->later.scene, preview->later.sources, preview->factors)};
    relit_scene_drop_dark_lights(&tracer.lit);
    sem_init(&tracer.answered, 0, 0);
    struct async_task loading = async_start(load_scene, &tracer);
    struct layout texels = texels_nearest_to_edit(&preview->earlier, &preview->later, preview->layout,
                                                  TEXELS_PER_THREAD * parallel_threads());
    async_wait(&loading);
    if (tracer.worker && texels.texel_count && worker_load_layout(tracer.worker, &texels, &(struct error){0}))
        trace_texels(&tracer, &texels, preview->viewer);
    worker_destroy(tracer.worker);
    layout_subset_free(&texels);
    sem_destroy(&tracer.answered);
    relit_scene_free(&tracer.lit);
    return NULL;
}

void preview_start(struct preview *preview, struct viewer *viewer, const struct viewer_scene *scene,
                   const struct imported_scene *earlier)
{
    const struct baked_scene *baked = &scene->baked;
    *preview = (struct preview){viewer,
                                *earlier,
                                {baked->job, baked->document, baked->model, baked->scene, baked->sources},
                                .layout = baked->layout};
    viewer_show(viewer, scene);
    viewer_get_mix(viewer, preview->factors);
    preview->thread = async_start(trace_preview, preview);
}
