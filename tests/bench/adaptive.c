/* How much sooner a real bake with a target error reaches its error in direct light than one that traces every sample,
 * with no cache. Fixed counts fall from the job's `samples` until their error is the greater, and the time at equal
 * error is interpolated. Errors are of the raw sums, at texels all over the scene, against far more samples of another
 * seed. */
#include "tests/bench/request.h"
#include "tests/bench/rig.h"

#define USAGE "usage: bench-adaptive LIGHTFARM cpu|gpu|opencl JOB... [KEY=VALUE...]"

enum { JUDGED_TEXELS = 8192, CONVERGED_FACTOR = 8, COUNT_STEP = 4 };

/* The relative error that 95% of the lit texels are within, which is the kind that a target bounds; and the root mean
 * square over all texels, in the scene's mean light, which the brightest decide. */
enum measure { MOST_TEXELS, MEAN_SQUARE, MEASURES };

struct finding {
    double seconds, errors[MEASURES];
};

struct study {
    struct request *request;
    size_t job;
    enum device_choice device;
    struct trial converged;
    uint32_t most_samples;
};

static bool converge(struct study *study, struct rig *rig, uint32_t most_samples, struct error *error)
{
    study->most_samples = most_samples;
    uint32_t samples = whole_samples((uint32_t)fmin(fmax(CONVERGED_FACTOR * most_samples, FIRST_PASS), LARGEST_PASS));
    study->converged = trial_scattered(rig, JUDGED_TEXELS, samples);
    rig->scene.settings.seed++;
    return rig_load(rig, study->device, error) && rig_run(rig, &study->converged, error);
}

static int by_value(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static double error_of_most(const struct trial *trial, const struct trial *converged)
{
    double *errors = allocate(trial->lease->spec.item_count, sizeof *errors);
    size_t lit = 0;
    for (uint32_t i = 0; i < trial->lease->spec.item_count; i++)
        if (trial_brightness(converged, i) > 0)
            errors[lit++] = fabs(trial_brightness(trial, i) / trial_brightness(converged, i) - 1);
    qsort(errors, lit, sizeof *errors, by_value);
    double error = errors[lit * 95 / 100];
    free(errors);
    return error;
}

static struct finding judge(const struct sums *sums, double seconds, const struct trial *converged)
{
    struct lease lease = *converged->lease;
    struct trial trial = {.samples = 1, .lease = &lease};
    vec4 *means = lease.answer = allocate(lease.spec.item_count, BASIC_TERMS * sizeof *means);
    for (uint32_t i = 0; i < lease.spec.item_count * BASIC_TERMS; i++)
        means[i] = sums_mean(sums, lease.items[i / BASIC_TERMS].index, i % BASIC_TERMS);
    struct finding finding = {seconds, {error_of_most(&trial, converged), trial_error(&trial, converged)}};
    free(means);
    return finding;
}

/* The converged trial reuses the layout of the job's first bake. */
static bool bake(struct study *study, struct finding *finding, struct error *error)
{
    struct summary summary;
    struct rig rig = {0};
    struct job_source source = request_source(study->request, study->job);
    bool baked = request_bake(study->request, study->job, &summary, error)
                 && rig_resume(&rig, &source, study->request->scratch, error)
                 && (study->converged.lease || converge(study, &rig, summary.samples, error));
    if (baked)
        *finding = judge(&rig.pipeline->progress->texels, summary.trace_seconds, &study->converged);
    rig_dismantle(&rig);
    summary_free(&summary);
    return baked;
}

static bool bake_fixed(struct study *study, uint32_t samples, struct finding *finding, struct error *error)
{
    char *count = text_format("samples=%u", samples);
    size_t overrides_before = study->request->override_count;
    request_add(study->request, (const char *[]){"target_error=0", "occluder_cache=false", count, NULL});
    bool baked = bake(study, finding, error);
    study->request->override_count = overrides_before;
    free(count);
    return baked;
}

/* The time is interpolated as a power of the error. */
static double seconds_at(struct finding fine, struct finding coarse, enum measure measure, double error)
{
    double way = log(error / fine.errors[measure]) / log(coarse.errors[measure] / fine.errors[measure]);
    return fine.seconds * pow(coarse.seconds / fine.seconds, way);
}

/* `sooner` starts as zeros. */
static bool compare(struct study *study, struct finding *adaptive, double sooner[MEASURES], struct error *error)
{
    struct finding fine, coarse;
    if (!bake(study, adaptive, error) || !bake_fixed(study, study->most_samples, &coarse, error))
        return false;
    for (uint32_t samples = study->most_samples / COUNT_STEP; samples > 0; samples /= COUNT_STEP) {
        fine = coarse;
        if (!bake_fixed(study, samples, &coarse, error))
            return false;
        for (int measure = 0; measure < MEASURES; measure++)
            if (!sooner[measure] && coarse.errors[measure] > adaptive->errors[measure])
                sooner[measure] = seconds_at(fine, coarse, measure, adaptive->errors[measure]) / adaptive->seconds;
        if (sooner[MOST_TEXELS] && sooner[MEAN_SQUARE])
            return true;
    }
    return fail(error, "%s has no noise for samples to lessen", study->request->jobs[study->job]);
}

static bool print_table(struct request *request, enum device_choice device, struct error *error)
{
    double means[MEASURES] = {1, 1};
    puts("| Scene | Seconds | Error of 95% of the texels | Sooner by | Root mean square | Sooner by |\n"
         "| --- | --- | --- | --- | --- | --- |");
    for (size_t job = 0; job < request->job_count; job++) {
        struct study study = {.request = request, .job = job, .device = device};
        struct finding adaptive;
        double sooner[MEASURES] = {0};
        bool compared = compare(&study, &adaptive, sooner, error);
        lease_destroy(study.converged.lease);
        if (!compared)
            return false;
        request_print_name(request, job);
        printf(" %.2f |", adaptive.seconds);
        for (int measure = 0; measure < MEASURES; measure++) {
            printf(" %.2f%% | %.2fx |", 100 * adaptive.errors[measure], sooner[measure]);
            means[measure] *= pow(sooner[measure], 1 / (double)request->job_count);
        }
        putchar('\n');
        fflush(stdout);
    }
    printf("| **Geometric mean** | | | %.2fx | | %.2fx |\n", means[MOST_TEXELS], means[MEAN_SQUARE]);
    return true;
}

int main(int count, const char **words)
{
    struct error error;
    struct request request = {0};
    enum device_choice device;
    bool done =
        (request_read(&request, count, words) || fail(&error, USAGE)) && device_named(request.device, &device, &error);
    request_direct_light(&request);
    done = done && print_table(&request, device, &error);
    request_free(&request);
    return bench_status(done, &error);
}
