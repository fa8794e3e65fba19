#include "common/finish/early_finish.h"

#include "common/finish/page_buffers.h"
#include "common/finish/page_gbuffer.h"
#include "common/finish/page_tasks.h"
#include "common/parallel.h"

struct early_finish {
    struct finish_inputs inputs;
    struct finished_pages *pages;
    struct async_task thread;
    struct page_listener listener; /* or zero */
    size_t next_gbuffer;           /* the first page that may still get one ahead */

    pthread_mutex_t lock; /* It guards what follows. */
    pthread_cond_t changed;
    struct sums sums; /* a shallow copy, since tracing may add an array to the original */
    uint32_t final_texels;
    bool stopped;
};

static void make_next_gbuffer(struct early_finish *early)
{
    const struct finish_inputs *inputs = &early->inputs;
    size_t page = early->next_gbuffer++;
    enum parallel_priority earlier = parallel_set_priority(PRIORITY_LOWEST);
    page_gbuffer_create(&early->pages->gbuffers[page], inputs->occluders, inputs->layout, page,
                        inputs->validities + layout_texels_in_rows(inputs->layout, page, 0, 0).first, NULL);
    parallel_set_priority(earlier);
}

/* Returns false if the page's sums were not final before the stop. */
static bool await_page(struct early_finish *early, size_t page, struct sums *sums)
{
    const struct layout *layout = early->inputs.layout;
    struct texel_range range = layout_texels_in_rows(layout, page, 0, (int)layout->pages[page].height);
    early->next_gbuffer = early->next_gbuffer > page ? early->next_gbuffer : page;
    pthread_mutex_lock(&early->lock);
    while (!early->stopped && !(early->sums.samples && early->final_texels >= range.first + range.count)) {
        if (early->next_gbuffer == layout->page_count) {
            pthread_cond_wait(&early->changed, &early->lock);
            continue;
        }
        pthread_mutex_unlock(&early->lock);
        make_next_gbuffer(early);
        pthread_mutex_lock(&early->lock);
    }
    bool is_final = !early->stopped;
    *sums = early->sums;
    pthread_mutex_unlock(&early->lock);
    return is_final;
}

static void finish_pages(struct early_finish *early)
{
    const struct task_code *code = &page_finishing_tasks;
    const struct page_finishing_parameters parameters = {.denoiser = early->pages->lightmaps.denoiser,
                                                         .uv_lookup = &early->pages->uv_lookup,
                                                         .cached = early->inputs.sums->cached,
                                                         .gbuffers = early->pages->gbuffers};
    struct sums sums;
    struct page_finishing_context context = {early->inputs.validities, &sums, early->pages};
    size_t count, *done = &early->pages->count;
    void *state = code->begin(
        &(struct task_inputs){early->inputs.occluders, early->inputs.layout, &parameters, sizeof parameters}, &count);
    for (; *done + 1 < count && await_page(early, *done, &sums); ++*done) {
        struct task_data input = code->input_of(state, *done, &context), result = {0};
        code->run(state, *done, &input, &result, NULL);
        code->store(state, *done, &result, &context);
        if (early->listener.pages_are_done)
            early->listener.pages_are_done(early->listener.context, &sums, early->pages->lightmaps.pages, *done + 1);
    }
    code->end(state);
}

static void *work_ahead(void *context)
{
    struct early_finish *early = context;
    const struct finish_inputs *inputs = &early->inputs;
    parallel_set_priority(PRIORITY_LOW);
    finished_pages_create(early->pages, inputs->layout, inputs->denoiser);
    finished_pages_uv_lookup(early->pages, inputs);
    if (inputs->layout->page_count == 1) {
        early->pages->ahead = page_buffers_create(inputs->occluders, inputs->layout, 0, inputs->validities,
                                                  early->pages->lightmaps.denoiser, NULL);
        page_buffers_touch(early->pages->ahead);
    } else {
        finish_pages(early);
    }
    return NULL;
}

/* If no thread can be started, nothing is finished early. */
struct early_finish *early_finish_start(const struct finish_inputs *inputs, bool makes_gbuffers,
                                        struct finished_pages *pages)
{
    struct early_finish *early = allocate(1, sizeof *early);
    *early = (struct early_finish){*inputs, pages, .next_gbuffer = makes_gbuffers ? 0 : inputs->layout->page_count,
                                   .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    early->thread.running = pthread_create(&early->thread.thread, NULL, work_ahead, early) == 0;
    return early;
}

void early_finish_listen(struct early_finish *early, struct page_listener listener)
{
    if (early)
        early->listener = listener;
}

void early_finish_offer(struct early_finish *early, const struct sums *sums, uint32_t count)
{
    if (!early)
        return;
    pthread_mutex_lock(&early->lock);
    early->sums = *sums;
    early->final_texels = count;
    pthread_cond_signal(&early->changed);
    pthread_mutex_unlock(&early->lock);
}

void early_finish_stop(struct early_finish *early)
{
    if (!early)
        return;
    pthread_mutex_lock(&early->lock);
    early->stopped = true;
    pthread_cond_signal(&early->changed);
    pthread_mutex_unlock(&early->lock);
    async_wait(&early->thread);
    free(early);
}
