/* The `view` command: serves the viewer for a saved archive. */
#include "common/signals.h"
#include "coordinator/archive/archive.h"
#include "coordinator/cli/commands.h"
#include "coordinator/viewer/viewer.h"

static const struct flag flags[] = {
    {"--serve", "[HOST:]PORT", "Where to listen (default: any free port on loopback)"},
    {"--scenario", "NAME", "Which mix of the light groups (default: the job's first)"},
    {0},
};

static void show(struct viewer *viewer, const char *path, const struct saved_bake *bake, const struct summary *summary)
{
    viewer_show(viewer,
                &(struct viewer_scene){saved_bake_view(bake), summary->identity, &summary->warnings, .archive = path});
    struct worker_status *workers = allocate(summary->worker_count, sizeof *workers);
    for (size_t i = 0; i < summary->worker_count; i++)
        workers[i] = (struct worker_status){summary->workers[i], .state = WORKER_TRACING};
    double fraction = summary->complete ? 1 : lesser(summary->mean_samples / summary->samples, 0.99f);
    viewer_report(viewer, &(struct farm_status){fraction, .workers = workers, .worker_count = summary->worker_count});
    free(workers);
    viewer_set_phase(viewer, summary->complete ? PHASE_COMPLETE : PHASE_STOPPED);
}

static int run(const struct arguments *arguments, struct error *error)
{
    const char *address = flag_value(arguments, "--serve");
    struct saved_bake bake = {0};
    struct summary summary = {0};
    struct viewer *viewer = NULL;
    if (archive_summarise(arguments->operand, &summary, error) && load_result(arguments, true, &bake, error)) {
        signals_block();
        viewer = viewer_start(address ? address : "0", arguments->operand, NULL, error);
    }
    if (viewer) {
        show(viewer, arguments->operand, &bake, &summary);
        log_line("serving %s; Ctrl-C ends it", arguments->operand);
        while (!signals_wait(3600))
            continue;
    }
    viewer_stop(viewer);
    summary_free(&summary);
    saved_bake_free(&bake);
    return error->fault;
}

const struct cli_command view_command = {"view", "ARCHIVE", "Serves the viewer for an archive, until Ctrl-C", flags,
                                         .run = run};
