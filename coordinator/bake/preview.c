#include "coordinator/bake/preview.h"

#include <semaphore.h>

#include "common/layout_subset.h"
#include "common/parallel.h"
#include "coordinator/update/nearest_texels.h"

enum { TEXELS_PER_THREAD = 2048 }; /* under a tenth of a second's work */

struct preview {
    struct relit_scene lit;
    struct worker *worker; /* NULL if it has failed */
    struct layout texels;  /* a subset */
    sem_t answered;
};

static void take_answer(void *context, struct lease *lease, const struct error *failure)
{
    (void)lease, (void)failure; /* Only a device can be lost. */
    sem_post(&((struct preview *)context)->answered);
}

/* A forecast of one path gives a BVH with no splits, which the update's occluders then share. A failure is left for
 * those to report. */
static void *load_scene(void *context)
{
    static const struct guide no_guide;
    struct preview *preview = context;
    const struct worker_options options = {DEVICE_CPU, parallel_threads(), .answered = take_answer, .context = preview};
    struct scene scene = preview->lit.scene;
    scene.settings.layers = scene.settings.cached = 0;
    scene.forecast = (struct forecast){.paths = 1};
    struct error error;
    struct worker *worker = worker_create(&options, &error);
    if (worker && worker_load_scene(worker, &scene, &error) && worker_load_guide(worker, &no_guide, &error))
        preview->worker = worker;
    else
        worker_destroy(worker);
    return NULL;
}

/* No survey has seen the edit yet, so all of each texel counts as open. */
static void trace_texels(struct preview *preview, struct viewer *viewer)
{
    const struct layout *texels = &preview->texels;
    struct lease *lease = allocate(1, sizeof *lease);
    *lease = (struct lease){{.kind = LEASE_TEXELS, .item_count = texels->texel_count, .sample_count = FIRST_PASS},
                            .items = allocate(texels->texel_count, sizeof *lease->items)};
    for (uint32_t i = 0; i < texels->texel_count; i++)
        lease->items[i].index = i;
    worker_submit(preview->worker, lease);
    while (sem_wait(&preview->answered) != 0)
        continue;
    struct sums sums;
    sums_create(&sums, texels->texel_count, BASIC_TERMS);
    for (uint32_t i = 0; i < sums.count; i++)
        sums_add(&sums, i, (const vec4 *)lease->answer + (size_t)i * BASIC_TERMS, FIRST_PASS);
    viewer_add_preview(viewer, texels, &sums);
    sums_free(&sums);
    lease_destroy(lease);
}

struct preview *preview_show(struct viewer *viewer, const struct viewer_scene *scene,
                             const struct imported_scene *earlier)
{
    const struct baked_scene *baked = &scene->baked;
    const struct imported_scene later = {baked->job, baked->document, baked->model, baked->scene, baked->sources};
    struct preview *preview = allocate(1, sizeof *preview);
    vec3 factors[MAX_GROUPS];
    viewer_show(viewer, scene);
    viewer_get_mix(viewer, factors);
    preview->lit = relit_scene_create(later.scene, later.sources, factors);
    relit_scene_drop_dark_lights(&preview->lit);
    sem_init(&preview->answered, 0, 0);
    struct async_task loading = async_start(load_scene, preview);
    preview->texels = texels_nearest_to_edit(earlier, &later, baked->layout, TEXELS_PER_THREAD * parallel_threads());
    async_wait(&loading);
    if (preview->worker && preview->texels.texel_count
        && worker_load_layout(preview->worker, &preview->texels, &(struct error){0}))
        trace_texels(preview, viewer);
    return preview;
}

void preview_destroy(struct preview *preview)
{
    if (!preview)
        return;
    worker_destroy(preview->worker);
    layout_subset_free(&preview->texels);
    sem_destroy(&preview->answered);
    relit_scene_free(&preview->lit);
    free(preview);
}
