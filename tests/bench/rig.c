#include "tests/bench/rig.h"

#include <string.h>

#include "common/clock.h"
#include "common/parallel.h"

bool rig_prepare(struct rig *rig, const struct job_source *source, struct error *error)
{
    sem_init(&rig->answered, 0, 0);
    rig->bake.warnings.quiet = rig->bake.layout_warnings.quiet = true;
    return prepare_job(&rig->bake, source, error) && prepare_scene(&rig->bake, error)
           && prepare_layout(&rig->bake, error) && prepare_texels(&rig->bake, error);
}

static void take_answer(void *context, struct lease *lease, const struct error *failure)
{
    struct rig *rig = context;
    (void)lease;
    if (failure)
        rig->failure = *failure;
    sem_post(&rig->answered);
}

bool rig_load(struct rig *rig, enum device_choice device, struct error *error)
{
    struct worker_options options = {
        .device = device, .threads = parallel_threads(), .answered = take_answer, .context = rig};
    if (!rig->worker && !(rig->worker = worker_create(&options, error)))
        return false;
    worker_load_layout(rig->worker, &rig->bake.layout);
    return worker_load_scene(rig->worker, &rig->bake.scene, error);
}

bool rig_run(struct rig *rig, struct trial *trial, struct error *error)
{
    lease_destroy(trial->lease);
    struct lease *lease = trial->lease = allocate(1, sizeof *lease);
    lease->terms = (struct lease_terms){.kind = LEASE_TEXELS, .sample_count = trial->samples};
    for (uint32_t texel = 0; texel < rig->bake.layout.texel_count; texel++)
        if (texel / TILE_AREA % trial->stride == 0)
            APPEND(lease->items, lease->terms.item_count, (struct lease_item){texel, rig->bake.survey.footings[texel]});
    double start = clock_seconds();
    worker_submit(rig->worker, lease);
    sem_wait(&rig->answered);
    trial->seconds = clock_seconds() - start;
    *error = rig->failure;
    return !error->fault;
}

void rig_free(struct rig *rig)
{
    worker_destroy(rig->worker);
    bake_free(&rig->bake);
    *rig = (struct rig){0};
}

double trial_brightness(const struct trial *trial, uint32_t item)
{
    const vec4 *row = (const vec4 *)trial->lease->answer + item * BASIC_TERMS;
    return brightness(xyz(plus4(row[TERM_DIRECT], row[TERM_BOUNCED]))) / (double)trial->samples;
}

double trial_error(const struct trial *trial, const struct trial *reference)
{
    double squares = 0, sum = 0, count = trial->lease->terms.item_count;
    for (uint32_t item = 0; item < trial->lease->terms.item_count; item++) {
        squares += pow(trial_brightness(trial, item) - trial_brightness(reference, item), 2);
        sum += trial_brightness(reference, item);
    }
    return sqrt(squares / count) / (sum / count);
}

bool device_named(const char *name, enum device_choice *device, struct error *error)
{
    static const char *const names[] = {[DEVICE_CPU] = "cpu", [DEVICE_GPU] = "gpu", [DEVICE_OPENCL] = "opencl"};
    for (*device = DEVICE_CPU; *device <= DEVICE_OPENCL; ++*device)
        if (strcmp(name, names[*device]) == 0)
            return true;
    return fail(error, "no device is called '%s': use cpu, gpu or opencl", name);
}

int bench_status(bool done, const struct error *error)
{
    if (!done)
        log_line("error: %s", error->message);
    return done ? 0 : (int)error->fault;
}
