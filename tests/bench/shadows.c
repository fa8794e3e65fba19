/* What semi-soft shadows and the occluder cache save on direct light, against tracing every sample, and what semi-soft
 * costs in error. The slowest timed run of a job lasts SECONDS or up to twice that. */
#include "tests/bench/request.h"
#include "tests/bench/rig.h"
#include "worker/opencl/device_scene.h"

#define USAGE "usage: bench-shadows cpu|gpu|opencl SECONDS JOB... [KEY=VALUE...]"

/* Each method is a bit, so that they can be combined. */
enum { EVERY_SAMPLE, SEMI_SOFT, CACHE, BOTH, METHODS };
enum { COUNTS = 4, ERROR_TEXELS = 4096, ERROR_SAMPLES = 256, CONVERGED_SAMPLES = 4096 };

static const uint32_t SHADOW_SAMPLES[COUNTS] = {1, 4, 8, 16};

struct finding {
    struct ray_counts rays;
    double seconds, error;
};

/* All are shares, or NAN where there is nothing to tell. The first CHANGES are against tracing every sample. */
enum { RAYS, STEPS, TIME, SEMI_SOFT_TIME, CACHE_TIME, CHANGES, HITS = CHANGES, SEMI_SOFT_ERROR, EXACT_ERROR, FIGURES };

struct row {
    double figures[FIGURES];
};

struct study {
    struct rig rig;
    enum device_choice device;
    struct trial timed, judged, converged;
    struct finding findings[COUNTS][METHODS];
};

static bool load(struct study *study, uint32_t method, uint32_t shadow_samples, struct error *error)
{
    struct settings *settings = &study->rig.scene.settings;
    settings->semi_soft = method & SEMI_SOFT;
    settings->occluder_cache = method & CACHE ? CHOICE_ON : CHOICE_OFF;
    settings->shadow_samples = shadow_samples;
    return rig_load(&study->rig, study->device, error);
}

/* The converged light has a seed of its own, so that it shares no sample with those that it judges. */
static bool set_up(struct study *study, double seconds, struct error *error)
{
    struct rig *rig = &study->rig;
    if (!load(study, EVERY_SAMPLE, SHADOW_SAMPLES[COUNTS - 1], error)
        || !rig_calibrate(rig, &study->timed, seconds, error))
        return false;
    uint32_t texels = (uint32_t)fmin(ERROR_TEXELS, trial_paths(&study->timed) / ERROR_SAMPLES + 1);
    study->judged = trial_scattered(rig, texels, ERROR_SAMPLES);
    study->converged = trial_scattered(rig, texels, CONVERGED_SAMPLES);
    rig->scene.settings.seed++;
    bool ran = load(study, EVERY_SAMPLE, 2, error) && rig_run(rig, &study->converged, error);
    rig->scene.settings.seed--;
    return ran;
}

/* The cache changes no result, so errors are found without it. */
static bool try_method(struct study *study, uint32_t count, uint32_t method, struct error *error)
{
    bool judged = !(method & CACHE);
    if (!load(study, method, SHADOW_SAMPLES[count], error) || !rig_time(&study->rig, &study->timed, error)
        || (judged && !rig_run(&study->rig, &study->judged, error)))
        return false;
    study->findings[count][method] = (struct finding){study->timed.lease->rays, study->timed.seconds,
                                                      judged ? trial_error(&study->judged, &study->converged) : NAN};
    return true;
}

static double change(double now, double before)
{
    return before > 0 ? now / before - 1 : NAN;
}

static struct row row_of(const struct finding findings[METHODS])
{
    struct finding every = findings[EVERY_SAMPLE], both = findings[BOTH];
    return (struct row){{[RAYS] = change((double)both.rays.shadow, (double)every.rays.shadow),
                         [STEPS] = change((double)both.rays.steps, (double)every.rays.steps),
                         [TIME] = change(both.seconds, every.seconds),
                         [SEMI_SOFT_TIME] = change(findings[SEMI_SOFT].seconds, every.seconds),
                         [CACHE_TIME] = change(findings[CACHE].seconds, every.seconds),
                         [HITS] = (double)both.rays.cache_hits / (double)both.rays.shadow,
                         [SEMI_SOFT_ERROR] = findings[SEMI_SOFT].error,
                         [EXACT_ERROR] = every.error}};
}

static bool study_job(struct job_source source, enum device_choice device, double seconds, struct row rows[COUNTS],
                      struct error *error)
{
    struct study study = {.device = device};
    bool done = rig_prepare(&study.rig, &source, error) && set_up(&study, seconds, error);
    if (done)
        log_line("%s on %s: timing %u texels of %u samples; every sample at %u takes %.2f s", source.path,
                 worker_describe(study.rig.worker).device, study.timed.lease->spec.item_count, study.timed.samples,
                 SHADOW_SAMPLES[COUNTS - 1], study.timed.seconds);
    for (uint32_t count = 0; count < COUNTS; count++) {
        for (uint32_t method = 0; method < METHODS; method++)
            done = done && try_method(&study, count, method, error);
        rows[count] = row_of(study.findings[count]);
    }
    lease_destroy(study.timed.lease);
    lease_destroy(study.judged.lease);
    lease_destroy(study.converged.lease);
    rig_dismantle(&study.rig);
    return done;
}

static void print_row(uint32_t count, struct row row)
{
    printf(" %u |", SHADOW_SAMPLES[count]);
    for (int i = 0; i < FIGURES; i++)
        if (isnan(row.figures[i]))
            printf(" |");
        else if (i < CHANGES)
            printf(" %+.0f%% |", 100 * row.figures[i]);
        else
            printf(" %.*f%% |", i != HITS, 100 * row.figures[i]);
    putchar('\n');
}

static void print_table(const struct request *request, struct row (*rows)[COUNTS])
{
    puts("| Scene | Samples | Rays | Steps and tests | Time | Time, semi-soft alone | Time, cache alone | Cache hits "
         "| Error, semi-soft | Error, exact |\n| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |");
    for (uint32_t count = 0; count < COUNTS; count++) {
        struct row mean = {0};
        for (size_t job = 0; job < request->job_count; job++) {
            request_print_name(request, job);
            print_row(count, rows[job][count]);
            for (int i = 0; i < FIGURES; i++)
                mean.figures[i] += rows[job][count].figures[i] / (double)request->job_count;
        }
        printf("| **Mean** |");
        print_row(count, mean);
    }
}

int main(int count, const char **words)
{
    struct error error;
    struct request request = {0};
    enum device_choice device;
    double seconds = count > 3 ? strtod(words[2], NULL) : 0;
    if (seconds > 0)
        request_add(&request, words + 3);
    request_direct_light(&request);
    device_scene_count_traversal_steps();
    struct row(*rows)[COUNTS] = allocate(request.job_count, sizeof *rows);
    bool done = (request.job_count || fail(&error, USAGE)) && device_named(words[1], &device, &error);
    for (size_t job = 0; done && job < request.job_count; job++)
        done = study_job(request_source(&request, job), device, seconds, rows[job], &error);
    if (done)
        print_table(&request, rows);
    free(rows);
    request_free(&request);
    return bench_status(done, &error);
}
