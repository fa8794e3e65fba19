/* The coordinator's main loop: merges answers, sends leases, and periodically reports progress and starts
 * checkpoints. */
#include <assert.h>

#include "common/awake.h"
#include "common/parallel.h"
#include "common/scene.h"
#include "common/signals.h"
#include "common/timeline.h"
#include "coordinator/farm/checkpoint_thread.h"
#include "coordinator/farm/state.h"
#include "coordinator/schedule/priorities.h"

static const double poll_seconds = 0.02, starved_poll_seconds = 0.002, report_seconds = 0.1;
static const double speed_memory_seconds = 3;

/* Exponentially decaying sums, for the speeds that are shown. */
struct throughput {
    double seconds, paths, rays;
    double last_read, last_paths, last_rays;
};

struct farm_run {
    struct farm *farm;
    const struct farm_work *work;
    const struct farm_run_options *options;
    struct schedule schedule;
    struct checkpoint_thread checkpoints;
    struct awake_clock clock;
    struct throughput throughput;
    double last_poll;
    bool is_surveyed;
};

static void handle_message(struct farm_run *run, struct message *message)
{
    struct farm *farm = run->farm;
    if (message->kind != MESSAGE_ANSWER) {
        registry_handle_message(&farm->registry, message, &run->schedule);
    } else if (message->run == farm->registry.run) {
        farm_lock(farm);
        schedule_answer(&run->schedule, awake_seconds(&run->clock), message->rank, &message->answer_header,
                        message->data);
        farm_unlock(farm);
    }
    message_release(message);
}

/* A lease that reads a phase of the light cache follows it, since messages to a rank keep their order. */
static void send_frozen_phases(struct farm_run *run)
{
    const struct cache_progress *cache = &run->work->progress->cache;
    for (uint32_t *phase = &run->schedule.queue.cache.delivered; *phase < cache->frozen; ++*phase)
        messages_broadcast(
            run->farm->messages,
            (struct message){.kind = MESSAGE_CACHE, .cache = {*phase, cache->phase_size, cache->entries[*phase]}});
}

static void send_leases(struct farm_run *run)
{
    uint32_t rank;
    send_frozen_phases(run);
    for (struct lease *lease; (lease = schedule_next(&run->schedule, awake_seconds(&run->clock), &rank)); free(lease)) {
        struct message message = {.kind = MESSAGE_LEASE, .rank = (int)rank, .spec = lease->spec, .data = lease->items};
        message.size = lease_items_size(&lease->spec, run->work->scene->settings.layers);
        messages_send(run->farm->messages, message);
        if (lease->spec.id == 1)
            *run->work->first_lease_time = clock_seconds();
    }
}

/* The time before the first lease does not count. */
static void update_throughput(struct throughput *throughput, const struct progress *progress, double now, bool counts)
{
    double paths = (double)progress->paths, rays = (double)(progress->rays.closest + progress->rays.shadow);
    double seconds = now - throughput->last_read, kept = exp(-seconds / speed_memory_seconds);
    if (counts) {
        throughput->seconds = kept * throughput->seconds + seconds;
        throughput->paths = kept * throughput->paths + paths - throughput->last_paths;
        throughput->rays = kept * throughput->rays + rays - throughput->last_rays;
    }
    throughput->last_read = now;
    throughput->last_paths = paths;
    throughput->last_rays = rays;
}

static void report(struct farm_run *run)
{
    struct work_queue *queue = &run->schedule.queue;
    const struct worker_registry *registry = &run->farm->registry;
    struct throughput *throughput = &run->throughput;
    update_throughput(throughput, run->work->progress, run->clock.seconds, run->schedule.last_id > 0);
    if (!run->options->report)
        return;

    struct worker_status *workers = allocate(registry->count, sizeof *workers);
    for (uint32_t rank = 0; rank < registry->count; rank++)
        workers[rank] = registry_status(registry, &run->schedule, rank);
    double done = (double)run->work->progress->paths, left = (double)queue->paths_left;
    struct farm_status status = {.fraction = left > 0 ? done / (done + left) : 1,
                                 .seconds_left = left > 0 ? -1 : 0,
                                 .unfinished = queue->unfinished,
                                 .final_texels = work_queue_final_texels(queue),
                                 .workers = workers,
                                 .worker_count = registry->count};
    if (throughput->paths >= 1) {
        status.paths_per_second = throughput->paths / throughput->seconds;
        status.rays_per_second = throughput->rays / throughput->seconds;
        status.seconds_left = left / status.paths_per_second;
    }
    run->options->report(run->options->context, &status);
    free(workers);
}

/* Returns the current views, relative to the scene's origin. The caller frees them. */
static struct view *take_views(const struct farm_run *run, size_t *count)
{
    struct farm *farm = run->farm;
    const struct farm_work *work = run->work;
    farm_lock(farm);
    farm->view_changed = false;
    *count = run->options->by_page ? 0 : farm->has_view ? 1 : work->job->view_count;
    struct view *views = allocate(*count, sizeof *views);
    for (size_t i = 0; i < *count; i++)
        views[i] = model_view(work->model, farm->has_view ? &farm->view : &work->job->views[i]);
    farm_unlock(farm);
    return views;
}

static void follow_views(struct farm_run *run)
{
    size_t count;
    struct view *views = take_views(run, &count);
    work_queue_set_views(&run->schedule.queue, views, count);
    free(views);
}

static void report_and_checkpoint(struct farm_run *run)
{
    struct progress *progress = run->work->progress;
    run->last_poll = run->clock.seconds;
    if (run->clock.seconds - run->throughput.last_read >= report_seconds)
        report(run);
    if (run->is_surveyed && checkpoint_is_due(&run->checkpoints, progress)) {
        registry_report(&run->farm->registry, &run->schedule, progress);
        checkpoint_thread_start(&run->checkpoints, progress);
    }
}

static void follow_survey(struct farm_run *run)
{
    if (run->is_surveyed)
        return;
    run->is_surveyed = work_queue_follow_survey(&run->schedule.queue);
    if (run->is_surveyed && run->options->surveyed)
        run->options->surveyed(run->options->context);
}

static bool is_starved(const struct farm_run *run)
{
    for (uint32_t i = 0; i < run->schedule.worker_count; i++)
        if (run->schedule.workers[i].lease_count)
            return false;
    return !run->is_surveyed;
}

/* The time in which every worker waits for the survey is no tracing. */
static bool await_message(struct farm_run *run, struct message *message)
{
    double start = clock_seconds();
    bool starved = is_starved(run);
    bool received =
        messages_receive(run->farm->messages, ROLE_COORDINATOR, starved ? starved_poll_seconds : poll_seconds, message);
    if (starved)
        *run->work->first_lease_time += clock_seconds() - start;
    return received;
}

static bool should_stop(const struct farm_run *run)
{
    double deadline = run->options->deadline;
    const atomic_bool *interruption = run->options->interruption;
    return run->work->progress->complete || (interruption && *interruption) || signals_received()
           || (deadline && clock_seconds() >= deadline);
}

/* Leases are reviewed only when no answer is waiting, or the coordinator's own delays would be blamed on workers. */
static void run_iteration(struct farm_run *run)
{
    struct messages *messages = run->farm->messages;
    struct message message;
    if (run->checkpoints.shares_sums) {
        sleep_seconds(poll_seconds);
    } else if (messages_receive(messages, ROLE_COORDINATOR, 0, &message)) {
        handle_message(run, &message);
    } else {
        schedule_review(&run->schedule, awake_seconds(&run->clock));
        send_leases(run);
        if (await_message(run, &message))
            handle_message(run, &message);
    }
    follow_survey(run);
    if (run->farm->view_changed)
        follow_views(run);
    if (awake_seconds(&run->clock) - run->last_poll >= poll_seconds)
        report_and_checkpoint(run);
    send_leases(run);
}

static struct workload workload_of(const struct farm_work *work)
{
    return (struct workload){.progress = work->progress,
                             .layout = work->layout,
                             .survey = work->survey,
                             .culling = work->culling,
                             .halvings = work->halvings,
                             .samples = work->job->samples,
                             .target_error = work->job->target_error,
                             .ample_bounces = work->scene->settings.bounces >= AMPLE_BOUNCES,
                             .direct_only = is_direct_only(&work->scene->settings)};
}

bool farm_work_is_done(const struct farm_work *work)
{
    struct workload workload = workload_of(work);
    return workload_is_done(&workload);
}

struct page_ordering {
    const struct layout *layout;
    uint32_t *places;
};

static void order_tiles(void *context, size_t first, size_t end)
{
    const struct page_ordering *ordering = context;
    const struct layout *layout = ordering->layout;
    for (const struct tile *tile = layout->tiles + first; tile < layout->tiles + end; tile++)
        for (uint32_t texel = tile->first_texel; texel < tile->first_texel + tile->texel_count; texel++)
            ordering->places[texel] = ordering->places[texel] * layout->page_count + tile->page;
}

/* Divides each priority among the pages. The probes go with the last one. */
static void order_by_page(struct priority_order *order, const struct layout *layout)
{
    if (!order->of_texels)
        order->of_texels = allocate(layout->texel_count, sizeof *order->of_texels);
    parallel_for(layout->tile_count, 256, order_tiles, &(struct page_ordering){layout, order->of_texels});
    order->of_probes = (order->of_probes + 1) * layout->page_count - 1;
    order->last = (order->last + 1) * layout->page_count - 1;
}

static void create_schedule(struct farm_run *run)
{
    const struct farm_work *work = run->work;
    struct workload workload = workload_of(work);
    workload.priority_order = priority_order_create(work->model, work->scene, work->layout);
    if (run->options->by_page)
        order_by_page(&workload.priority_order, work->layout);
    workload.daylight = scene_daylight(work->scene);
    size_t view_count;
    struct view *views = take_views(run, &view_count);
    schedule_create(&run->schedule, &workload, views, view_count, run->farm->registry.count);
    free(views);
    if (run->options->steered)
        schedule_expect_steering(&run->schedule);
}

/* Makes the run visible to other threads, or with NULL withdraws it. */
static void publish(struct farm *farm, const struct farm_run *run)
{
    farm_lock(farm);
    farm->layout = run ? run->work->layout : NULL;
    farm->queue = run ? &run->schedule.queue : NULL;
    farm_unlock(farm);
}

/* Records how fast this rank's worker was, and where the texels stopped. */
static void note_end_of_run(const struct farm_run *run)
{
    enum { POWERS = 32 };
    const struct scheduled_worker *own = run->schedule.workers;
    const struct sums *sums = &run->work->progress->texels;
    uint32_t counts[POWERS] = {0};
    for (uint32_t i = 0; i < sums->count; i++)
        counts[POWERS - 1 - __builtin_clz(sums->samples[i] | 1)]++;
    for (int power = 0; power < POWERS; power++)
        if (counts[power])
            TIMELINE_NOTE(EVENT_STOPPED, 1u << power, counts[power]);
    TIMELINE_NOTE(EVENT_RUN_END, own->busy_seconds ? own->total_work / own->busy_seconds : 0, own->depth, own->min_work,
                  own->least_items);
}

bool farm_run(struct farm *farm, const struct farm_work *work, const struct farm_run_options *options,
              struct error *error)
{
    assert(farm->loaded && !farm->retired && !farm->layout);
    struct farm_run run = {.farm = farm, .work = work, .options = options};
    run.checkpoints = (struct checkpoint_thread){
        options, .last_end = options->last_checkpoint ? options->last_checkpoint : clock_seconds(),
        .saved_version = progress_version(work->progress)};
    memory_trim();
    if (!farm->has_layout)
        farm_load_layout(farm, work->layout);
    farm->has_layout = false;
    create_schedule(&run);
    publish(farm, &run);
    follow_survey(&run);
    update_throughput(&run.throughput, work->progress, awake_seconds(&run.clock), false);

    TIMELINE_NOTE(EVENT_RUN, work->layout->texel_count, work->job->samples, work->job->target_error);
    bool has_workers = true;
    while (!should_stop(&run) && (has_workers = registry_check(&farm->registry, error)))
        run_iteration(&run);

    checkpoint_thread_wait(&run.checkpoints);
    if (timeline_is_open())
        note_end_of_run(&run);
    if (has_workers)
        report(&run);
    publish(farm, NULL);
    registry_report(&farm->registry, &run.schedule, work->progress);
    schedule_free(&run.schedule);
    return has_workers;
}
