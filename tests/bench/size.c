/* How the real program's time and memory grow with the triangles and the texels, on a town under a sun and a sky.
 * With no sizes given: a small one, then ten times its texels, then ten times its triangles. */
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/process.h"
#include "tests/bench/request.h"
#include "tests/bench/rig.h"
#include "tests/bench/town.h"

#define USAGE                                                                                           \
    "usage: bench-size LIGHTFARM auto|cpu|gpu|opencl [TRIANGLES:TEXELS[:INSTANCED]...] [KEY=VALUE...] " \
    "[--FLAG=VALUE...]"

static const char *const usual_sizes[] = {"2e5:1e6", "2e5:1e7", "2e6:1e6", NULL};
static const char *const usual_settings[] = {"samples=4", "environment={color: [0.4, 0.6, 1], intensity: 5000}",
                                             "lights=[{type: sun, intensity: 50000, direction: [-2, -3, -1]}]", NULL};

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

static void print_figures(const struct summary *summary)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    double peak = 1024.0 * (double)usage.ru_maxrss;
    printf("| %.2f | %.2f | %.1f | %.1f | %.1f | %.1f | %.2f | %.0f | %.3g |\n", (double)summary->triangles / 1e6,
           summary->texels / 1e6, summary->prepare_seconds, summary->trace_seconds, summary->finish_seconds,
           seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), peak / (1 << 30), peak / summary->texels,
           (double)(summary->rays.closest + summary->rays.shadow) / summary->trace_seconds / 1e9);
}

/* The request's jobs are sizes, and this replaces one by a town of that size. Partly covered texels add to its count.
 */
static bool measure(struct request *request, size_t job, struct error *error)
{
    char *end, density[64];
    double triangles = strtod(request->jobs[job], &end), texels = *end == ':' ? strtod(end + 1, &end) : 0, area;
    double instanced = *end == ':' ? strtod(end + 1, &end) : 0;
    if (*end || !(triangles >= 1 && triangles <= 1e8 && texels >= 1 && instanced >= 0 && instanced <= 4e10))
        return fail(
            error,
            "%s is not a size, such as 2e6:1e7 or 2e6:1e7:2e9, of up to 1e8 triangles and 4e10 instanced ones\n" USAGE,
            request->jobs[job]);
    struct request town = {0};
    struct summary summary = {0};
    bool measured =
        request_scratch(&town, "town.glb", error) && town_save(town.scratch, triangles, instanced, &area, error);
    if (measured) {
        snprintf(density, sizeof density, "texels_per_unit=%g", sqrt(texels / area));
        request->jobs[job] = town.scratch;
        request_add(request, (const char *[]){density, NULL});
        measured = request_bake(request, job, &summary, error);
    }
    if (measured)
        print_figures(&summary);
    summary_free(&summary);
    request_free(&town);
    return measured;
}

/* A process knows only the greatest peak of all its children, so each size has a process of its own. */
static int measure_apart(struct request *request, size_t job)
{
    fflush(stdout);
    pid_t process = fork();
    if (process > 0)
        return process_end(process, INFINITY);
    struct error error;
    bool done = process == 0 ? measure(request, job, &error) : fail_system(&error, "cannot start a process");
    request_free(request);
    return bench_status(done, &error);
}

int main(int count, const char **words)
{
    struct error error;
    if (count < 3)
        return bench_status(fail(&error, USAGE), &error);
    struct request request = {.program = words[1], .device = words[2]};
    request_add(&request, usual_settings);
    request_add(&request, words + 3);
    if (!request.job_count)
        request_add(&request, usual_sizes);
    puts("| Triangles, millions | Texels, millions | Prepare, s | Trace, s | Finish, s | Processor, s | Peak, GiB "
         "| Bytes a texel | Grays/s |\n| --- | --- | --- | --- | --- | --- | --- | --- | --- |");
    int status = 0;
    for (size_t job = 0; !status && job < request.job_count; job++) /* in a child, no jobs are left */
        status = measure_apart(&request, job);
    request_free(&request);
    return status;
}
