/* The coordinator's loop: answers in, leases out, and now and then its chores. */
#include "common/awake.h"
#include "common/scene.h"
#include "common/signals.h"
#include "coordinator/farm/checkpoints.h"
#include "coordinator/farm/state.h"
#include "coordinator/schedule/precedence.h"

static const double chore_seconds = 0.02, report_seconds = 0.1;
static const double speed_memory_seconds = 3;

/* Fading sums, for the speeds shown. */
struct meter {
    double seconds, paths, rays;
    double last_read, last_paths, last_rays;
};

struct run {
    struct farm *farm;
    const struct farm_work *work;
    const struct farm_orders *orders;
    struct schedule schedule;
    struct checkpoints checkpoints;
    struct awake_clock clock;
    struct meter meter;
    double last_chores;
};

static void hear(struct run *run, struct message *message)
{
    struct farm *farm = run->farm;
    if (message->kind != MESSAGE_ANSWER) {
        crew_hear(&farm->crew, message, &run->schedule);
    } else if (message->run == farm->crew.run) {
        farm_lock(farm);
        schedule_answer(&run->schedule, awake_seconds(&run->clock), message->rank, &message->receipt, message->data);
        farm_unlock(farm);
    }
    message_release(message);
}

static void send_leases(struct run *run)
{
    uint32_t rank;
    for (struct lease *lease; (lease = schedule_next(&run->schedule, awake_seconds(&run->clock), &rank)); free(lease)) {
        struct message message = {
            .kind = MESSAGE_LEASE, .rank = (int)rank, .terms = lease->terms, .data = lease->items};
        message.size = lease_items_size(&lease->terms, run->work->scene->settings.layers);
        messages_send(run->farm->messages, message);
        if (lease->terms.id == 1)
            *run->work->first_lease_time = clock_seconds();
    }
}

/* The time before the first lease does not count. */
static void read_meter(struct meter *meter, const struct progress *progress, double now, bool counts)
{
    double paths = (double)progress->paths, rays = (double)(progress->rays.closest + progress->rays.shadow);
    double seconds = now - meter->last_read, kept = exp(-seconds / speed_memory_seconds);
    if (counts) {
        meter->seconds = kept * meter->seconds + seconds;
        meter->paths = kept * meter->paths + paths - meter->last_paths;
        meter->rays = kept * meter->rays + rays - meter->last_rays;
    }
    meter->last_read = now;
    meter->last_paths = paths;
    meter->last_rays = rays;
}

static void report(struct run *run)
{
    const struct backlog *backlog = &run->schedule.backlog;
    const struct crew *crew = &run->farm->crew;
    struct meter *meter = &run->meter;
    read_meter(meter, run->work->progress, run->clock.seconds, run->schedule.last_id > 0);
    if (!run->orders->report)
        return;

    struct worker_status *workers = allocate(crew->count, sizeof *workers);
    for (uint32_t rank = 0; rank < crew->count; rank++)
        workers[rank] = crew_status(crew, &run->schedule, rank);
    double done = (double)run->work->progress->paths, left = (double)backlog->paths_left;
    struct farm_status status = {.fraction = left > 0 ? done / (done + left) : 1,
                                 .seconds_left = left > 0 ? -1 : 0,
                                 .unfinished = backlog->unfinished,
                                 .workers = workers,
                                 .worker_count = crew->count};
    if (meter->paths >= 1) {
        status.paths_per_second = meter->paths / meter->seconds;
        status.rays_per_second = meter->rays / meter->seconds;
        status.seconds_left = left / status.paths_per_second;
    }
    run->orders->report(run->orders->context, &status);
    free(workers);
}

/* The views that hold now, relative to the scene's origin. The caller frees them. */
static struct view *take_views(const struct run *run, size_t *count)
{
    struct farm *farm = run->farm;
    const struct farm_work *work = run->work;
    farm_lock(farm);
    farm->view_changed = false;
    *count = farm->has_view ? 1 : work->job->view_count;
    struct view *views = allocate(*count, sizeof *views);
    for (size_t i = 0; i < *count; i++)
        views[i] = model_view(work->model, farm->has_view ? &farm->view : &work->job->views[i]);
    farm_unlock(farm);
    return views;
}

static void follow_views(struct run *run)
{
    size_t count;
    struct view *views = take_views(run, &count);
    backlog_set_views(&run->schedule.backlog, views, count);
    free(views);
}

static void do_chores(struct run *run)
{
    struct progress *progress = run->work->progress;
    run->last_chores = run->clock.seconds;
    if (run->clock.seconds - run->meter.last_read >= report_seconds)
        report(run);
    if (checkpoints_due(&run->checkpoints, progress)) {
        crew_report(&run->farm->crew, &run->schedule, progress);
        checkpoints_begin(&run->checkpoints, progress);
    }
}

static bool should_stop(const struct run *run)
{
    double deadline = run->orders->deadline;
    const atomic_bool *interruption = run->orders->interruption;
    return run->work->progress->complete || (interruption && *interruption) || signals_received()
           || (deadline && clock_seconds() >= deadline);
}

/* Leases are reviewed only when no answer is waiting, or the coordinator's own delays would be blamed on workers. */
static void take_turn(struct run *run)
{
    struct messages *messages = run->farm->messages;
    struct message message;
    if (run->checkpoints.borrowing) {
        sleep_seconds(chore_seconds);
    } else if (messages_receive(messages, ROLE_COORDINATOR, 0, &message)) {
        hear(run, &message);
    } else {
        schedule_review(&run->schedule, awake_seconds(&run->clock));
        send_leases(run);
        if (messages_receive(messages, ROLE_COORDINATOR, chore_seconds, &message))
            hear(run, &message);
    }
    if (run->farm->view_changed)
        follow_views(run);
    if (awake_seconds(&run->clock) - run->last_chores >= chore_seconds)
        do_chores(run);
    send_leases(run);
}

static void plan(struct run *run)
{
    const struct farm_work *work = run->work;
    const struct job *job = work->job;
    struct workload workload = {.progress = work->progress,
                                .layout = work->layout,
                                .survey = work->survey,
                                .sight = work->sight,
                                .precedence = precedence_find(work->model, work->scene, work->layout),
                                .samples = job->samples,
                                .target_error = job->target_error,
                                .daylight = scene_daylight(work->scene),
                                .direct_only = is_direct_only(&work->scene->settings)};
    size_t view_count;
    struct view *views = take_views(run, &view_count);
    schedule_create(&run->schedule, &workload, views, view_count, run->farm->crew.count);
    free(views);
    if (run->orders->steered)
        schedule_expect_steering(&run->schedule);
}

/* Lets other threads see the run, or with NULL no longer. */
static void publish(struct farm *farm, const struct run *run)
{
    farm_lock(farm);
    farm->layout = run ? run->work->layout : NULL;
    farm->backlog = run ? &run->schedule.backlog : NULL;
    farm_unlock(farm);
}

bool farm_run(struct farm *farm, const struct farm_work *work, const struct farm_orders *orders, struct error *error)
{
    struct run run = {.farm = farm, .work = work, .orders = orders};
    run.checkpoints = (struct checkpoints){orders, .last_end = clock_seconds(), .saved_paths = work->progress->paths};
    memory_give_back();
    crew_begin_run(&farm->crew);
    messages_broadcast(farm->messages,
                       (struct message){.kind = MESSAGE_LAYOUT, .run = farm->crew.run, .layout = *work->layout});
    plan(&run);
    publish(farm, &run);
    read_meter(&run.meter, work->progress, awake_seconds(&run.clock), false);

    bool staffed = true;
    while (!should_stop(&run) && (staffed = crew_check(&farm->crew, error)))
        take_turn(&run);

    checkpoints_end(&run.checkpoints);
    if (staffed)
        report(&run);
    publish(farm, NULL);
    crew_report(&farm->crew, &run.schedule, work->progress);
    schedule_free(&run.schedule);
    return staffed;
}
