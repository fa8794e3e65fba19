#include "tests/bench/rig.h"

#include <string.h>

#include "common/clock.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "kernels/surface.h"

enum { FEWEST_SAMPLES = 32, FEWEST_RUNS = 8, ENOUGH_TEXELS = 1 << 16 };

static bool prepare(struct rig *rig, const struct job_source *source, const struct resumable *archive,
                    struct error *error)
{
    sem_init(&rig->answered, 0, 0);
    rig->cache = STAGE_CACHE_EMPTY;
    struct pipeline *pipeline = rig->pipeline = pipeline_create(&rig->cache, true);
    if (!pipeline_read_job(pipeline, source, error) || !pipeline_import(pipeline, 0, error)
        || !pipeline_choose_sides(pipeline, archive, error) || !pipeline_unwrap(pipeline, error)
        || !pipeline_prepare_texels(pipeline, error))
        return false;
    rig->layout = pipeline->unwrapped->layout;
    struct scene *scene = &rig->scene;
    *scene = *pipeline->imported.scene;
#define COPY_ARRAY(type, name, count) scene->name = duplicate(scene->name, scene->count, sizeof(type));
    SCENE_ARRAYS(COPY_ARRAY)
#undef COPY_ARRAY
    return true;
}

bool rig_prepare(struct rig *rig, const struct job_source *source, struct error *error)
{
    return prepare(rig, source, NULL, error);
}

bool rig_resume(struct rig *rig, const struct job_source *source, const char *archive, struct error *error)
{
    struct summary summary;
    bool resumed = archive_summarise(archive, &summary, error)
                   && prepare(rig, source, &(struct resumable){archive, summary.identity}, error)
                   && (rig->pipeline->archive || fail(error, "%s: holds another bake", archive));
    summary_free(&summary);
    return resumed;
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
    struct worker_options options = {.device = device,
                                     .threads = rig->threads ? rig->threads : parallel_threads(),
                                     .answered = take_answer,
                                     .context = rig};
    if (!rig->worker && !(rig->worker = worker_create(&options, error)))
        return false;
    return worker_load_scene(rig->worker, &rig->scene, error)
           && worker_load_guide(rig->worker, &(struct guide){0}, error)
           && worker_load_layout(rig->worker, &rig->layout, error);
}

bool rig_ask(struct rig *rig, struct lease *lease, struct error *error)
{
    worker_submit(rig->worker, lease);
    while (sem_wait(&rig->answered) != 0)
        continue;
    *error = rig->failure;
    return !error->fault;
}

bool rig_run(struct rig *rig, struct trial *trial, struct error *error)
{
    lease_destroy(trial->lease);
    struct lease *lease = trial->lease = allocate(1, sizeof *lease);
    lease->spec = (struct lease_spec){.kind = LEASE_TEXELS, .sample_count = trial->samples};
    for (uint32_t texel = 0; texel < rig->layout.texel_count; texel++)
        if ((trial->scattered ? texel : texel / TILE_AREA) % trial->stride == 0)
            APPEND(lease->items, lease->spec.item_count,
                   lease_item_of_texel(texel, rig->pipeline->survey->validities[texel]));
    double start = clock_seconds();
    bool answered = rig_ask(rig, lease, error);
    trial->seconds = clock_seconds() - start;
    return answered;
}

/* The trial gains texels before it gains samples. Beyond ENOUGH_TEXELS, a fast device would wait for them to be
 * rasterised. */
bool rig_calibrate(struct rig *rig, struct trial *trial, double seconds, struct error *error)
{
    trial->samples = FEWEST_SAMPLES;
    trial->stride = rig->layout.texel_count / (FEWEST_RUNS * TILE_AREA) + 1;
    if (!rig_run(rig, trial, error)) /* A device's first run is slow. */
        return false;
    while (rig_run(rig, trial, error)) {
        if (trial->seconds >= seconds || trial->samples == LARGEST_PASS)
            return true;
        if (trial->stride > 1 && trial->lease->spec.item_count < ENOUGH_TEXELS)
            trial->stride /= 2;
        else
            trial->samples *= 2;
    }
    return false;
}

bool rig_time(struct rig *rig, struct trial *trial, struct error *error)
{
    if (!rig_run(rig, trial, error))
        return false;
    double first = trial->seconds;
    bool ran = rig_run(rig, trial, error);
    trial->seconds = fmin(trial->seconds, first);
    return ran;
}

void rig_close(struct rig *rig)
{
    worker_destroy(rig->worker);
    rig->worker = NULL;
}

void rig_dismantle(struct rig *rig)
{
    rig_close(rig);
    scene_free(&rig->scene);
    pipeline_destroy(rig->pipeline);
    *rig = (struct rig){0};
}

/* An odd stride keeps clear of the tiles' columns. */
struct trial trial_scattered(const struct rig *rig, uint32_t texels, uint32_t samples)
{
    return (struct trial){.samples = samples, .stride = rig->layout.texel_count / texels | 1, .scattered = true};
}

double trial_brightness(const struct trial *trial, uint32_t item)
{
    const vec4 *row = (const vec4 *)trial->lease->answer + item * BASIC_TERMS;
    return brightness(xyz(plus4(row[TERM_DIRECT], row[TERM_BOUNCED]))) / (double)trial->samples;
}

double trial_error(const struct trial *trial, const struct trial *reference)
{
    double squares = 0, sum = 0, count = trial->lease->spec.item_count;
    for (uint32_t item = 0; item < trial->lease->spec.item_count; item++) {
        squares += pow(trial_brightness(trial, item) - trial_brightness(reference, item), 2);
        sum += trial_brightness(reference, item);
    }
    return sqrt(squares / count) / (sum / count);
}

struct receiver texel_middle(const struct scene *scene, const struct raster *raster, const struct texel *texel)
{
    struct surface_point location =
        sample_texel(raster->fragments + texel->first_fragment, texel->fragment_count, (vec2){0.5f, 0.5f});
    struct corners corners = triangle_corners(scene, scene->triangles[location.triangle]);
    return (struct receiver){interpolate3(corners.a, corners.b, corners.c, location.barycentrics),
                             normalised(face_vector(corners))};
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
