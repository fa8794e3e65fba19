#include "coordinator/schedule/schedule.h"

#include <assert.h>
#include <string.h>

/* Short leases let a stop or a new view take effect soon, and leave room for texels that cost ten times the
 * estimate. */
static const double usual_lease_seconds = 0.1, longest_lease_seconds = 1, most_leases_a_second = 5000;

/* A multi-pass lease may take as long as this many ordinary ones if none of its texels stops, so that its first pass
 * is not too small. */
static const double multipass_length_in_leases = 4;

/* Until a worker has been busy for a while, its timings say more about latency than about speed. Meanwhile the
 * smallest lease that keeps it busy is assumed to take a few milliseconds. */
static const double warm_up_seconds = 0.2, min_work_seconds = 0.004;
static const double decay = 0.8; /* applied to the earlier timings with each answer */

/* A new view or an edit waits behind the outstanding leases, so those are shorter and fewer when a user may steer. */
static const double steered_lease_share = 0.1;
static const float steered_depth_share = 0.6f;

/* A lease has a cost for each texel whatever its samples: the host clips the texel and copies its answer, and a GPU
 * finds its entry points. So a worker's first leases take enough samples that it begins at most this many texels a
 * second. That must be well under the most that it can begin. Otherwise short passes would hold its measured speed
 * down, and that speed would keep the passes short. */
static const double first_texels_a_second = 2e6;

static const double grace_seconds = 1;       /* a lease is late this long after three times its expected time */
static const double handover_seconds = 0.05; /* the time that moving a lease to another worker must save */
enum { MAX_DEPTH_FACTOR = 4 };               /* a worker may hold this many times its depth in small leases */

void schedule_create(struct schedule *schedule, const struct workload *work, const struct view *views,
                     size_t view_count, uint32_t worker_count)
{
    double seconds = fmin(fmax(usual_lease_seconds, worker_count / most_leases_a_second), longest_lease_seconds);
    *schedule = (struct schedule){.workers = allocate(worker_count, sizeof *schedule->workers),
                                  .worker_count = worker_count,
                                  .lease_seconds = seconds};
    work_queue_create(&schedule->queue, work, views, view_count);
}

void schedule_expect_steering(struct schedule *schedule)
{
    schedule->steered = true;
    schedule->lease_seconds *= steered_lease_share;
}

void schedule_free(struct schedule *schedule)
{
    for (uint32_t i = 0; i < schedule->worker_count; i++) {
        for (uint32_t active = 0; active < schedule->workers[i].lease_count; active++)
            free(schedule->workers[i].leases[active].task.items.at);
        free(schedule->workers[i].leases);
    }
    free(schedule->workers);
    work_queue_free(&schedule->queue);
    *schedule = (struct schedule){0};
}

static double measured_speed(const struct scheduled_worker *worker)
{
    return worker->recent_seconds > 0 ? worker->recent_work / worker->recent_seconds : 0;
}

static double likely_speed(const struct scheduled_worker *worker)
{
    double measured = measured_speed(worker), guessed = worker->min_work / min_work_seconds;
    return worker->busy_seconds < warm_up_seconds && guessed > measured ? guessed : measured;
}

double schedule_speed(const struct schedule *schedule, uint32_t worker)
{
    return measured_speed(&schedule->workers[worker]);
}

static void update_load(struct scheduled_worker *worker)
{
    worker->load = 0;
    for (uint32_t i = 0; i < worker->lease_count; i++)
        worker->load +=
            worker->leases[i].recalled ? INFINITY : greater(worker->leases[i].task.fullness, 1.0f / MAX_DEPTH_FACTOR);
}

static void recall(struct schedule *schedule, struct scheduled_worker *worker, struct active_lease *active)
{
    if (!active->recalled)
        work_queue_requeue(&schedule->queue, &active->task);
    active->recalled = true;
    update_load(worker);
}

void schedule_join(struct schedule *schedule, uint32_t worker, uint32_t depth, uint64_t least_paths,
                   uint32_t least_items)
{
    assert(worker < schedule->worker_count && depth > 0);
    struct scheduled_worker *joined = &schedule->workers[worker];
    joined->present = true;
    joined->depth = depth;
    joined->min_work = (double)least_paths;
    joined->least_items = least_items;
}

void schedule_lose(struct schedule *schedule, uint32_t worker)
{
    assert(worker < schedule->worker_count);
    struct scheduled_worker *lost = &schedule->workers[worker];
    lost->present = false;
    for (uint32_t i = 0; i < lost->lease_count; i++)
        recall(schedule, lost, &lost->leases[i]);
}

/* Returns the least loaded worker that has room for a lease, and among equals the fastest. NULL if none has room. */
static struct scheduled_worker *least_loaded_worker(const struct schedule *schedule)
{
    float share = schedule->steered && !schedule->queue.work.culling->undecided ? steered_depth_share : 1;
    struct scheduled_worker *best = NULL;
    for (struct scheduled_worker *worker = schedule->workers; worker < schedule->workers + schedule->worker_count;
         worker++)
        if (worker->present && worker->load + 0.5f < share * (float)worker->depth
            && (!best || worker->load < best->load
                || (worker->load == best->load && likely_speed(worker) > likely_speed(best))))
            best = worker;
    return best;
}

static uint32_t count_final_pass_items(const struct schedule *schedule, const struct scheduled_worker *worker)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < worker->lease_count; i++) {
        const struct lease_task *task = &worker->leases[i].task;
        if (task->purpose == TASK_TRACE && lease_end(&task->spec) == schedule->queue.stopping.max_samples)
            count += task->spec.item_count;
    }
    return count;
}

/* Workers that are still starting are assumed to be as fast as the others. Otherwise the first to arrive would get
 * too few samples in its first pass. */
static struct lease_size lease_size_for(const struct schedule *schedule, const struct scheduled_worker *worker)
{
    double total_speed = 0, speed = measured_speed(worker);
    uint32_t present = 0, starting = 0;
    for (const struct scheduled_worker *other = schedule->workers; other < schedule->workers + schedule->worker_count;
         other++) {
        total_speed += other->present ? likely_speed(other) : 0;
        present += other->present;
        starting += !other->depth;
    }
    assert(present > 0);
    return (struct lease_size){
        .seconds = schedule->lease_seconds,
        .max_work = speed * schedule->lease_seconds,
        .max_multipass_work =
            speed * fmin(multipass_length_in_leases * schedule->lease_seconds, longest_lease_seconds / 2),
        .min_work = speed > 0 ? fmin(worker->min_work, speed * longest_lease_seconds / 2) : worker->min_work,
        .least_items = worker->least_items,
        .first_samples = schedule->steered ? 0 : likely_speed(worker) / first_texels_a_second,
        .share = likely_speed(worker) / total_speed / (worker->depth + 1),
        .farm_speed = total_speed * (present + starting) / present,
        .alone = schedule->worker_count == 1,
        .final_pass_items = count_final_pass_items(schedule, worker)};
}

static void record_lease(struct scheduled_worker *worker, const struct lease_task *task, double now)
{
    double work = task->spec.item_count * item_work(lease_end(&task->spec) - task->spec.first_sample),
           speed = measured_speed(worker);
    double start = worker->lease_count ? fmax(now, worker->leases[worker->lease_count - 1].due) : now;
    double seconds = speed > 0 ? work / speed : usual_lease_seconds;
    worker->leases = reallocate(worker->leases, worker->lease_count + 1, sizeof *worker->leases);
    worker->leases[worker->lease_count++] =
        (struct active_lease){*task, .work = work, .issued = now, .due = start + seconds};
    update_load(worker);
}

struct lease *schedule_next(struct schedule *schedule, double now, uint32_t *worker)
{
    struct scheduled_worker *chosen = least_loaded_worker(schedule);
    if (!chosen)
        return NULL;
    struct lease_size size = lease_size_for(schedule, chosen);
    struct lease_task task;
    if (!work_queue_take(&schedule->queue, &size, &task))
        return NULL;
    assert(task.spec.item_count > 0);
    task.spec.id = ++schedule->last_id;
    record_lease(chosen, &task, now);

    *worker = chosen - schedule->workers;
    struct lease lease = {.spec = task.spec, .items = work_queue_list_items(&schedule->queue, &task)};
    return duplicate(&lease, 1, sizeof lease);
}

/* Leases overlap on a device and may come back together, so only sums over several give a speed. The worker times
 * itself: if a busy coordinator did, it would find the worker slow, send shorter leases, and so become busier. */
static void update_speed(struct scheduled_worker *worker, const struct active_lease *active, double seconds)
{
    if (active->task.purpose != TASK_CULL) {
        worker->total_work += active->work;
        worker->busy_seconds += seconds;
        worker->recent_work = decay * worker->recent_work + active->work;
        worker->recent_seconds = decay * worker->recent_seconds + seconds;
    }
}

/* Recomputes the due times from now. Otherwise the errors of the estimates would add up while the worker is never
 * idle. */
static void update_due_times(struct scheduled_worker *worker, double now)
{
    double speed = measured_speed(worker), due = now;
    for (uint32_t i = 0; i < worker->lease_count; i++)
        worker->leases[i].due = due += speed > 0 ? worker->leases[i].work / speed : usual_lease_seconds;
}

void schedule_answer(struct schedule *schedule, double now, uint32_t worker, const struct answer_header *answer_header,
                     const void *answer)
{
    assert(worker < schedule->worker_count);
    struct scheduled_worker *sender = &schedule->workers[worker];
    uint32_t at = 0;
    while (at < sender->lease_count && sender->leases[at].task.spec.id != answer_header->id)
        at++;
    if (at == sender->lease_count)
        return;
    struct active_lease active = sender->leases[at];
    memmove(&sender->leases[at], &sender->leases[at + 1], (--sender->lease_count - at) * sizeof active);
    struct merged_paths merged = work_queue_merge(&schedule->queue, &active.task, answer, answer_header->rays);
    sender->paths += merged.kept;
    active.work -= (double)merged.skipped;
    free(active.task.items.at);
    update_speed(sender, &active, answer_header->seconds);
    update_due_times(sender, now);
    update_load(sender);
}

/* An overdue lease is assumed to need as long again as it is overdue. */
static bool is_better_elsewhere(const struct active_lease *active, double now, double idle_speed)
{
    return fabs(active->due - now) > 2 * active->work / idle_speed + handover_seconds;
}

static bool is_late(const struct active_lease *active, double now)
{
    return now > active->due + 2 * (active->due - active->issued) + grace_seconds;
}

void schedule_review(struct schedule *schedule, double now)
{
    struct scheduled_worker *end = schedule->workers + schedule->worker_count;
    uint32_t idle = 0;
    double idle_speed = 0;
    for (const struct scheduled_worker *worker = schedule->workers; worker < end; worker++)
        if (worker->present && !worker->lease_count) {
            idle++;
            idle_speed = fmax(idle_speed, likely_speed(worker));
        }
    for (struct scheduled_worker *worker = schedule->workers; worker < end; worker++)
        for (uint32_t i = worker->lease_count; i-- > 0;) {
            struct active_lease *active = &worker->leases[i];
            bool wanted = !active->recalled && idle && is_better_elsewhere(active, now, idle_speed);
            idle -= wanted;
            if (wanted || is_late(active, now))
                recall(schedule, worker, active);
        }
}
