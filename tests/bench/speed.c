/* How fast the real program traces each job, beside a plain Embree loop on this host's processors. That loop has no
 * roulette and one light, so its paths are the same work only for a clay bake under a sun; rays compare more widely. */
#include "common/parallel.h"
#include "tests/bench/plain.h"
#include "tests/bench/request.h"
#include "tests/bench/rig.h"

#define USAGE "usage: bench-speed LIGHTFARM auto|cpu|gpu|opencl JOB... [KEY=VALUE...]"

enum { PLAIN_PATHS_A_THREAD = 1 << 20, PLAIN_SAMPLES = 64 };

static void print_header(void)
{
    printf(
        "| Job | Device | Seconds | Mpaths/s | Mrays/s | Plain loop on %u threads, Mpaths/s | Mrays/s | Ratio of paths "
        "| Ratio of rays |\n| --- | --- | --- | --- | --- | --- | --- | --- | --- |\n",
        parallel_threads());
}

static void print_figures(const struct summary *summary, struct pace plain)
{
    double seconds = summary->trace_seconds, paths = (double)summary->paths / seconds / 1e6;
    double rays = (double)(summary->rays.closest + summary->rays.shadow) / seconds / 1e6;
    double plain_paths = plain.paths / plain.seconds / 1e6, plain_rays = plain.rays / plain.seconds / 1e6;
    printf(" %s | %.2f | %.2f | %.1f | %.2f | %.1f | %.2f | %.2f |\n", summary->workers->device, seconds, paths, rays,
           plain_paths, plain_rays, paths / plain_paths, rays / plain_rays);
}

static bool measure(struct request *request, size_t job, struct error *error)
{
    struct summary summary;
    struct rig rig = {0};
    struct pace plain;
    struct job_source source = request_source(request, job);
    bool measured = request_bake(request, job, &summary, error)
                    && (summary.texels || fail(error, "%s has no texels", source.path))
                    && rig_resume(&rig, &source, request->scratch, error)
                    && plain_trace(&rig, fmin((double)summary.paths, (double)PLAIN_PATHS_A_THREAD * parallel_threads()),
                                   (uint32_t)fmin(summary.samples, PLAIN_SAMPLES), &plain, error);
    if (measured) {
        if (job == 0)
            print_header();
        request_print_name(request, job);
        print_figures(&summary, plain);
        fflush(stdout);
    }
    rig_dismantle(&rig);
    summary_free(&summary);
    return measured;
}

int main(int count, const char **words)
{
    struct error error;
    struct request request = {0};
    bool done = request_read(&request, count, words) || fail(&error, USAGE);
    for (size_t job = 0; done && job < request.job_count; job++)
        done = measure(&request, job, &error);
    request_free(&request);
    return bench_status(done, &error);
}
