/* How much sooner a real bake with a target error reaches its error in direct light than one that traces every sample.
 * Fixed counts fall from the job's `samples` until their error is the greater, and the time at equal error is
 * interpolated. Errors are of the raw sums, at texels all over the scene, against far more samples of another seed. */
#include "tests/bench/request.h"
#include "tests/bench/rig.h"

#define USAGE "usage: bench-adaptive LIGHTFARM cpu|gpu|opencl JOB... [KEY=VALUE...]"

enum { JUDGED_TEXELS = 8192, CONVERGED_FACTOR = 8, COUNT_STEP = 4 };

struct outcome {
    double samples; /* a texel, on average */
    double seconds, error;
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
    rig->bake.scene.settings.seed++;
    return rig_load(rig, study->device, error) && rig_run(rig, &study->converged, error);
}

static double error_of(const struct sums *sums, const struct trial *converged)
{
    struct lease lease = *converged->lease;
    vec4 *means = lease.answer = allocate(lease.terms.item_count, BASIC_TERMS * sizeof *means);
    for (uint32_t i = 0; i < lease.terms.item_count * BASIC_TERMS; i++)
        means[i] = sums_mean(sums, lease.items[i / BASIC_TERMS].index, i % BASIC_TERMS);
    double error = trial_error(&(struct trial){.samples = 1, .lease = &lease}, converged);
    free(means);
    return error;
}

/* A job's first bake lends its layout to the converged trial. */
static bool bake(struct study *study, struct outcome *outcome, struct error *error)
{
    struct summary summary;
    struct rig rig = {0};
    struct job_source source = request_source(study->request, study->job);
    bool baked = request_bake(study->request, study->job, &summary, error)
                 && rig_resume(&rig, &source, study->request->scratch, error)
                 && (study->converged.lease || converge(study, &rig, summary.samples, error));
    if (baked)
        *outcome = (struct outcome){summary.mean_samples, summary.trace_seconds,
                                    error_of(&rig.bake.progress.texels, &study->converged)};
    rig_dismantle(&rig);
    summary_free(&summary);
    return baked;
}

static bool bake_fixed(struct study *study, uint32_t samples, struct outcome *outcome, struct error *error)
{
    char *count = text_format("samples=%u", samples);
    size_t overrides_before = study->request->override_count;
    request_add(study->request, (const char *[]){"target_error=0", count, NULL});
    bool baked = bake(study, outcome, error);
    study->request->override_count = overrides_before;
    free(count);
    return baked;
}

/* Samples and seconds both go as powers of the error. */
static struct outcome at_error(struct outcome fine, struct outcome coarse, double error)
{
    double way = log(error / fine.error) / log(coarse.error / fine.error);
    return (struct outcome){fine.samples * pow(coarse.samples / fine.samples, way),
                            fine.seconds * pow(coarse.seconds / fine.seconds, way), error};
}

static bool compare(struct study *study, struct outcome *adaptive, struct outcome *fixed, struct error *error)
{
    struct outcome fine, coarse;
    if (!bake(study, adaptive, error) || !bake_fixed(study, study->most_samples, &coarse, error))
        return false;
    for (uint32_t samples = study->most_samples / COUNT_STEP; samples > 0; samples /= COUNT_STEP) {
        fine = coarse;
        if (!bake_fixed(study, samples, &coarse, error))
            return false;
        if (coarse.error > adaptive->error) {
            *fixed = at_error(fine, coarse, adaptive->error);
            return true;
        }
    }
    return fail(error, "%s has no noise for samples to lessen", study->request->jobs[study->job]);
}

static bool print_table(struct request *request, enum device_choice device, struct error *error)
{
    double mean = 1;
    puts("| Scene | Error | Samples, with a target | Seconds | Samples, fixed | Seconds | Sooner by |\n"
         "| --- | --- | --- | --- | --- | --- | --- |");
    for (size_t job = 0; job < request->job_count; job++) {
        struct study study = {.request = request, .job = job, .device = device};
        struct outcome adaptive, fixed;
        bool compared = compare(&study, &adaptive, &fixed, error);
        lease_destroy(study.converged.lease);
        if (!compared)
            return false;
        request_print_name(request, job);
        printf(" %.2f%% | %.0f | %.2f | %.0f | %.2f | %.2fx |\n", 100 * adaptive.error, adaptive.samples,
               adaptive.seconds, fixed.samples, fixed.seconds, fixed.seconds / adaptive.seconds);
        fflush(stdout);
        mean *= pow(fixed.seconds / adaptive.seconds, 1 / (double)request->job_count);
    }
    printf("| **Geometric mean** | | | | | | %.2fx |\n", mean);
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
