#include "common/survey/survey.h"

#include <assert.h>
#include <string.h>

#include "common/geometry/inside_test.h"
#include "common/parallel.h"
#include "common/survey/texel_validity.h"

/* A task is one square block. A page of 2048 texels has nearly 500, and a block's G-buffer stays in a core's cache. */
enum { BLOCK_SIDE = 6 * TILE_SIDE };

struct page_block {
    uint32_t page;
    struct texel_box box;
};

struct survey_state {
    const struct layout *layout;
    bool cells_alone;
    struct curvature curvature;
    struct decals decals;
    struct page_block *blocks; /* owned; by page, row and column */
    size_t block_count;
};

/* The survey of the texels, on rank 0. */
struct survey_run {
    struct task_inputs inputs;
    struct messages *helpers;
    struct survey *survey;
    bool cells_alone;               /* in the pass under way, whose parameter it is */
    struct texel_validity *results; /* of that pass */
    struct async_task thread;

    pthread_mutex_t lock; /* It guards what follows. */
    bool *stored;         /* owned; for each block */
    size_t stored_count;  /* of the first blocks, which have all been stored */
};

/* The parameters are whether it finds the cells alone, and then perhaps a byte for each tile: whether it is wanted. */
static bool is_block_wanted(const struct task_inputs *inputs, struct page_block block)
{
    if (inputs->parameter_size == sizeof(bool))
        return true;
    const bool *wanted = (const bool *)inputs->parameters + 1;
    size_t count, i = 0;
    uint32_t *tiles = layout_tiles_in(inputs->layout, block.page, block.box, &count);
    while (i < count && !wanted[tiles[i]])
        i++;
    free(tiles);
    return i < count;
}

static void *begin_survey(const struct task_inputs *inputs, size_t *count)
{
    const struct layout *layout = inputs->layout;
    struct survey_state *state = allocate(1, sizeof *state);
    *state =
        (struct survey_state){layout, *(const bool *)inputs->parameters, .curvature = {.occluders = inputs->occluders}};
    if (!state->cells_alone) {
        state->curvature = curvature_measure(inputs->occluders);
        decals_find(&state->decals, inputs->occluders);
    }
    for (uint32_t page = 0; page < layout->page_count; page++)
        for (int y = 0; y < (int)layout->pages[page].height; y += BLOCK_SIDE)
            for (int x = 0; x < (int)layout->pages[page].width; x += BLOCK_SIDE) {
                struct page_block block = {page, {x, y, x + BLOCK_SIDE, y + BLOCK_SIDE}};
                if (is_block_wanted(inputs, block))
                    APPEND(state->blocks, state->block_count, block);
            }
    *count = state->block_count;
    return state;
}

static bool survey_block(const void *context, size_t task, const struct task_data *input, struct task_data *result,
                         struct error *error)
{
    (void)input, (void)error;
    const struct survey_state *state = context;
    size_t count;
    struct texel_validity *validities =
        find_block_validity(&state->curvature, &state->decals, state->layout, state->blocks[task].page,
                            state->blocks[task].box, state->cells_alone, &count);
    result->parts[0] = (struct bytes){(unsigned char *)validities, count * sizeof *validities};
    return true;
}

/* The texels that come before a row of blocks are known once all earlier blocks are stored. */
static void note_stored(const struct survey_state *state, size_t task, struct survey_run *run)
{
    pthread_mutex_lock(&run->lock);
    if (!run->stored)
        run->stored = allocate(state->block_count, sizeof *run->stored);
    run->stored[task] = true;
    while (run->stored_count < state->block_count && run->stored[run->stored_count])
        run->stored_count++;
    const struct page_block *next = &state->blocks[run->stored_count];
    run->survey->pending =
        run->stored_count == state->block_count
            ? 0
            : state->layout->texel_count
                  - layout_texels_in_rows(state->layout, next->page, next->box.top, next->box.top).first;
    pthread_mutex_unlock(&run->lock);
}

static void store_block(const void *context, size_t task, struct task_data *result, void *output)
{
    struct survey_run *run = output;
    struct bytes list = result->parts[0];
    const struct survey_state *state = context;
    size_t tile_count, used = 0;
    uint32_t *tiles = layout_tiles_in(state->layout, state->blocks[task].page, state->blocks[task].box, &tile_count);
    for (size_t i = 0; i < tile_count; i++) {
        const struct tile *tile = &state->layout->tiles[tiles[i]];
        size_t size = tile->texel_count * sizeof(struct texel_validity);
        assert(used + size <= list.size);
        memcpy(run->results + tile->first_texel, list.data + used, size);
        used += size;
    }
    assert(used == list.size);
    free(tiles);
    if (!state->cells_alone)
        note_stored(state, task, run);
}

static void end_survey(void *context)
{
    struct survey_state *state = context;
    decals_free(&state->decals);
    curvature_free(&state->curvature);
    free(state->blocks);
    free(state);
}

const struct task_code survey_tasks = {
    .clock = TIMED_SURVEY, .begin = begin_survey, .run = survey_block, .store = store_block, .end = end_survey};

struct probe_survey {
    const struct occluders *occluders;
    uint8_t *valid;
};

static void survey_probes(void *context, size_t first, size_t end)
{
    const struct probe_survey *survey = context;
    for (size_t i = first; i < end; i++)
        survey->valid[i] =
            !point_is_inside_solid(survey->occluders, survey->occluders->scene->probes[i], (vec3){0, 1, 0}, 0);
}

/* A GPU's host has short loops to run meanwhile, which the GPU waits for. */
static void *survey_texels(void *context)
{
    struct survey_run *run = context;
    enum parallel_priority earlier = parallel_set_priority(PRIORITY_LOW);
    if (run->cells_alone) {
        run->results = allocate(run->inputs.layout->texel_count, sizeof *run->results);
        TIMED(TIMED_SURVEY, tasks_run(TASKS_SURVEY, &run->inputs, run->helpers, run, NULL));
        run->survey->cells = run->results;
    }
    run->cells_alone = false;
    run->results = run->survey->validities;
    TIMED(TIMED_SURVEY, tasks_run(TASKS_SURVEY, &run->inputs, run->helpers, run, NULL));
    parallel_set_priority(earlier);
    return NULL;
}

static void survey_create(const struct occluders *occluders, const struct layout *layout, struct survey *survey)
{
    survey->valid_probes = allocate(occluders->scene->probe_count, 1);
    parallel_for(occluders->scene->probe_count, 64, survey_probes,
                 &(struct probe_survey){occluders, survey->valid_probes});
    survey->validities = allocate(layout->texel_count, sizeof *survey->validities);
}

void survey_tiles(const struct occluders *occluders, const struct layout *layout, struct messages *helpers,
                  const bool *wanted, struct survey *survey)
{
    survey_create(occluders, layout, survey);
    if (!memchr(wanted, true, layout->tile_count))
        return;
    bool *parameters = allocate(layout->tile_count + 1, sizeof *parameters);
    memcpy(parameters + 1, wanted, layout->tile_count * sizeof *wanted);
    struct survey_run run = {{occluders, layout, parameters, (layout->tile_count + 1) * sizeof *parameters},
                             helpers,
                             survey,
                             .results = survey->validities,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    tasks_run(TASKS_SURVEY, &run.inputs, helpers, &run, NULL);
    free(run.stored);
    free(parameters);
}

void survey_begin(const struct occluders *occluders, const struct layout *layout, struct messages *helpers,
                  bool cells_first, struct survey *survey)
{
    survey_create(occluders, layout, survey);
    survey->pending = layout->texel_count;
    survey->run = allocate(1, sizeof *survey->run);
    *survey->run = (struct survey_run){{occluders, layout, &survey->run->cells_alone, sizeof(bool)},
                                       helpers,
                                       survey,
                                       cells_first,
                                       .lock = PTHREAD_MUTEX_INITIALIZER};
    survey->run->thread = async_start(survey_texels, survey->run);
}

void survey_wait(const struct survey *survey)
{
    if (survey->run)
        async_wait(&survey->run->thread);
}

void survey_free(struct survey *survey)
{
    survey_wait(survey);
    free(survey->run ? survey->run->stored : NULL);
    free(survey->run);
    free(survey->cells);
    free(survey->validities);
    free(survey->valid_probes);
    *survey = (struct survey){0};
}
