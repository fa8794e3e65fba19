#include "coordinator/bake/progress_bar.h"

#include <jansson.h>
#include <string.h>

#include "common/clock.h"
#include "coordinator/bake/format.h"
#include "coordinator/farm/launch.h"

enum { WIDEST_BAR = 40, NARROWEST_BAR = 8 };

static const double shortest_pause = 5, longest_pause = 60, usual_start_seconds = 1, report_pause = 0.25;

static bool reports_json; /* set before any thread starts */

void progress_bar_use_json(void)
{
    reports_json = true;
}

struct progress_bar progress_bar_start(void)
{
    const char *terminal = getenv("TERM");
    double now = clock_seconds();
    return (struct progress_bar){launch_terminal_columns() && terminal && strcmp(terminal, "dumb") != 0, now,
                                 now + (reports_json ? 0 : shortest_pause)};
}

/* The last column is left free, because a line that wrapped could not be erased. */
static void show_bar(double fraction, const char *figures)
{
    int room = (int)launch_terminal_columns() - 1;
    int width = (int)fmin(room - (int)strlen(figures) - (int)strlen("[] "), WIDEST_BAR);
    char bar[WIDEST_BAR + 1] = "";
    for (int i = 0; i < width; i++)
        bar[i] = i + 1 <= fraction * width ? '#' : '-';
    char *line = width < NARROWEST_BAR ? text_format("%.*s", room, figures) : text_format("[%s] %s", bar, figures);
    log_status(line);
    free(line);
}

/* A driver may put off compiling until a kernel's first launch, so only an answer shows that it is done. */
static bool awaits_kernels(const struct farm_status *status)
{
    bool any = false;
    for (size_t i = 0; i < status->worker_count; i++)
        any |= status->workers[i].state != WORKER_LOST && strcmp(status->workers[i].report.backend, "opencl") == 0;
    return any && status->paths_per_second == 0;
}

static void report_json(double fraction, const char *text)
{
    json_t *report = json_pack("{s:o?, s:s}", "fraction", fraction < 0 ? NULL : json_real(fraction), "text", text);
    json_dumpf(report, stdout, JSON_REAL_PRECISION(4));
    putchar('\n');
    fflush(stdout);
    json_decref(report);
}

static void show(struct progress_bar *progress_bar, double fraction, const char *text)
{
    double now = clock_seconds();
    if (reports_json && now >= progress_bar->next_line) {
        report_json(fraction, text);
        progress_bar->next_line = now + report_pause;
    } else if (progress_bar->on_terminal && !reports_json) {
        show_bar(fraction, text);
    } else if (now >= progress_bar->next_line) {
        log_line("%s", text);
        progress_bar->next_line = now + fmin(fmax((now - progress_bar->start) / 4, shortest_pause), longest_pause);
    }
}

void progress_bar_show(struct progress_bar *progress_bar, const struct farm_status *status)
{
    char left[64] = "", figures[128];
    if (status->seconds_left >= 0)
        snprintf(left, sizeof left, ", %s left", format_duration(status->seconds_left).text);
    snprintf(figures, sizeof figures, "%.1f%%%s, %.1f Mrays/s", floor(1000 * status->fraction) / 10, left,
             status->rays_per_second / 1e6);
    if (clock_seconds() - progress_bar->start > usual_start_seconds && awaits_kernels(status))
        snprintf(figures, sizeof figures, "compiling the OpenCL kernels, which later bakes find cached");
    show(progress_bar, status->fraction, figures);
}

void progress_bar_show_stage(struct progress_bar *progress_bar, struct stage_activity activity)
{
    if (!activity.words)
        return;
    char *text = activity.progress < 0 ? text_format("%s", activity.words)
                                       : text_format("%s, %.0f%%", activity.words, floor(100 * activity.progress));
    show(progress_bar, activity.progress, text);
    free(text);
}

void progress_bar_stop(const struct progress_bar *progress_bar)
{
    if (progress_bar->on_terminal)
        log_status("");
}
