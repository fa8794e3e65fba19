#include "coordinator/schedule/schedule.h"

#include <string.h>

/* A short lease answers a stop or a new view soon, and leaves room for texels that prove ten times as costly. */
static const double usual_lease_seconds = 0.1, longest_lease_seconds = 1, most_leases_a_second = 5000;

/* A course may be as long as this many leases, should none of its texels stop, so that its first stage is not small. */
static const double course_leases = 4;

/* Until a worker has been busy for a while, its timings say more about latency than about speed. It is then taken
 * that the least that fills it lasts a few milliseconds. */
static const double settling_seconds = 0.2, least_work_seconds = 0.004;
static const double fading = 0.8; /* of the past, with each answer */

/* A new view or an edit waits behind the leases that are out, so they are shorter and fewer if somebody may steer. */
static const double steered_lease_share = 0.1;
static const float steered_depth_share = 0.6f;

static const double grace_seconds = 1;       /* beyond a few times what a lease should take, before it is late */
static const double handover_seconds = 0.05; /* that doing it elsewhere must save */
enum { SCRAPS = 4 }; /* how many times its depth a worker may hold, of leases that are far from full */

void schedule_create(struct schedule *schedule, const struct workload *work, const struct view *views,
                     size_t view_count, uint32_t worker_count)
{
    double seconds = fmin(fmax(usual_lease_seconds, worker_count / most_leases_a_second), longest_lease_seconds);
    *schedule = (struct schedule){.workers = allocate(worker_count, sizeof *schedule->workers),
                                  .worker_count = worker_count,
                                  .lease_seconds = seconds};
    backlog_create(&schedule->backlog, work, views, view_count);
}

void schedule_expect_steering(struct schedule *schedule)
{
    schedule->steered = true;
    schedule->lease_seconds *= steered_lease_share;
}

void schedule_free(struct schedule *schedule)
{
    for (uint32_t i = 0; i < schedule->worker_count; i++) {
        for (uint32_t loan = 0; loan < schedule->workers[i].loan_count; loan++)
            free(schedule->workers[i].loans[loan].task.items.at);
        free(schedule->workers[i].loans);
    }
    free(schedule->workers);
    backlog_free(&schedule->backlog);
    *schedule = (struct schedule){0};
}

static double measured_speed(const struct borrower *worker)
{
    return worker->recent_seconds > 0 ? worker->recent_work / worker->recent_seconds : 0;
}

static double likely_speed(const struct borrower *worker)
{
    double measured = measured_speed(worker), guessed = worker->least_work / least_work_seconds;
    return worker->busy_seconds < settling_seconds && guessed > measured ? guessed : measured;
}

double schedule_speed(const struct schedule *schedule, uint32_t worker)
{
    return measured_speed(&schedule->workers[worker]);
}

static void weigh(struct borrower *worker)
{
    worker->load = 0;
    for (uint32_t i = 0; i < worker->loan_count; i++)
        worker->load += worker->loans[i].recalled ? INFINITY : greater(worker->loans[i].task.fullness, 1.0f / SCRAPS);
}

static void recall(struct schedule *schedule, struct borrower *worker, struct loan *loan)
{
    if (!loan->recalled)
        backlog_put_back(&schedule->backlog, &loan->task);
    loan->recalled = true;
    weigh(worker);
}

void schedule_join(struct schedule *schedule, uint32_t worker, uint32_t depth, uint64_t least_paths,
                   uint32_t least_items)
{
    struct borrower *joined = &schedule->workers[worker];
    joined->present = true;
    joined->depth = depth;
    joined->least_work = (double)least_paths;
    joined->least_items = least_items;
}

void schedule_lose(struct schedule *schedule, uint32_t worker)
{
    struct borrower *lost = &schedule->workers[worker];
    lost->present = false;
    for (uint32_t i = 0; i < lost->loan_count; i++)
        recall(schedule, lost, &lost->loans[i]);
}

/* The one with room that has the least to do, and of those the fastest; or NULL. */
static struct borrower *hungriest(const struct schedule *schedule)
{
    float share = schedule->steered && !schedule->backlog.work.sight->undecided ? steered_depth_share : 1;
    struct borrower *best = NULL;
    for (struct borrower *worker = schedule->workers; worker < schedule->workers + schedule->worker_count; worker++)
        if (worker->present && worker->load + 0.5f < share * (float)worker->depth
            && (!best || worker->load < best->load
                || (worker->load == best->load && likely_speed(worker) > likely_speed(best))))
            best = worker;
    return best;
}

static uint32_t count_ending(const struct schedule *schedule, const struct borrower *worker)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < worker->loan_count; i++) {
        const struct task *task = &worker->loans[i].task;
        if (task->purpose == FOR_SUMS && lease_end(&task->terms) == schedule->backlog.stopping.most)
            count += task->terms.item_count;
    }
    return count;
}

/* Workers that are still starting are taken to be like the others, or the first to come would open too timidly. */
static struct appetite appetite_of(const struct schedule *schedule, const struct borrower *worker)
{
    double together = 0, speed = measured_speed(worker);
    uint32_t present = 0, starting = 0;
    for (const struct borrower *other = schedule->workers; other < schedule->workers + schedule->worker_count;
         other++) {
        together += other->present ? likely_speed(other) : 0;
        present += other->present;
        starting += !other->depth;
    }
    return (struct appetite){.seconds = schedule->lease_seconds,
                             .most = speed * schedule->lease_seconds,
                             .utmost = speed * fmin(course_leases * schedule->lease_seconds, longest_lease_seconds / 2),
                             .least = speed > 0 ? fmin(worker->least_work, speed * longest_lease_seconds / 2)
                                                : worker->least_work,
                             .least_items = worker->least_items,
                             .share = likely_speed(worker) / together / (worker->depth + 1),
                             .farm_speed = together * (present + starting) / present,
                             .alone = schedule->worker_count == 1,
                             .ending = count_ending(schedule, worker)};
}

static void lend(struct borrower *worker, const struct task *task, double now)
{
    double work = task->terms.item_count * item_work(lease_end(&task->terms) - task->terms.first_sample),
           speed = measured_speed(worker);
    double start = worker->loan_count ? fmax(now, worker->loans[worker->loan_count - 1].due) : now;
    double seconds = speed > 0 ? work / speed : usual_lease_seconds;
    worker->loans = reallocate(worker->loans, worker->loan_count + 1, sizeof *worker->loans);
    worker->loans[worker->loan_count++] = (struct loan){*task, .work = work, .lent = now, .due = start + seconds};
    weigh(worker);
}

struct lease *schedule_next(struct schedule *schedule, double now, uint32_t *worker)
{
    struct borrower *chosen = hungriest(schedule);
    if (!chosen)
        return NULL;
    struct appetite appetite = appetite_of(schedule, chosen);
    struct task task;
    if (!backlog_take(&schedule->backlog, &appetite, &task))
        return NULL;
    task.terms.id = ++schedule->last_id;
    lend(chosen, &task, now);

    *worker = chosen - schedule->workers;
    struct lease lease = {.terms = task.terms, .items = backlog_list(&schedule->backlog, &task)};
    return duplicate(&lease, 1, sizeof lease);
}

/* Leases overlap on a device and may come back together, so only sums over several mean anything. The worker times
 * itself: measured here, a busy coordinator would find it slow, send shorter leases, and so grow busier. */
static void time_answer(struct borrower *worker, const struct loan *loan, double seconds)
{
    if (loan->task.purpose != FOR_SIGHT) {
        worker->busy_seconds += seconds;
        worker->recent_work = fading * worker->recent_work + loan->work;
        worker->recent_seconds = fading * worker->recent_seconds + seconds;
    }
}

/* Or errors in the estimates would add up for as long as the worker is never idle. */
static void reckon_dues(struct borrower *worker, double now)
{
    double speed = measured_speed(worker), due = now;
    for (uint32_t i = 0; i < worker->loan_count; i++)
        worker->loans[i].due = due += speed > 0 ? worker->loans[i].work / speed : usual_lease_seconds;
}

void schedule_answer(struct schedule *schedule, double now, uint32_t worker, const struct receipt *receipt,
                     const void *answer)
{
    struct borrower *sender = &schedule->workers[worker];
    uint32_t at = 0;
    while (at < sender->loan_count && sender->loans[at].task.terms.id != receipt->id)
        at++;
    if (at == sender->loan_count)
        return;
    struct loan loan = sender->loans[at];
    memmove(&sender->loans[at], &sender->loans[at + 1], (--sender->loan_count - at) * sizeof loan);
    struct yield yield = backlog_settle(&schedule->backlog, &loan.task, answer, receipt->rays);
    sender->paths += yield.kept;
    loan.work -= (double)yield.spared;
    free(loan.task.items.at);
    time_answer(sender, &loan, receipt->seconds);
    reckon_dues(sender, now);
    weigh(sender);
}

/* A lease that is overdue may well take as long again. */
static bool is_better_elsewhere(const struct loan *loan, double now, double idle_speed)
{
    return fabs(loan->due - now) > 2 * loan->work / idle_speed + handover_seconds;
}

static bool is_late(const struct loan *loan, double now)
{
    return now > loan->due + 2 * (loan->due - loan->lent) + grace_seconds;
}

void schedule_review(struct schedule *schedule, double now)
{
    struct borrower *end = schedule->workers + schedule->worker_count;
    uint32_t idle = 0;
    double idle_speed = 0;
    for (const struct borrower *worker = schedule->workers; worker < end; worker++)
        if (worker->present && !worker->loan_count) {
            idle++;
            idle_speed = fmax(idle_speed, likely_speed(worker));
        }
    for (struct borrower *worker = schedule->workers; worker < end; worker++)
        for (uint32_t i = worker->loan_count; i-- > 0;) {
            struct loan *loan = &worker->loans[i];
            bool wanted = !loan->recalled && idle && is_better_elsewhere(loan, now, idle_speed);
            idle -= wanted;
            if (wanted || is_late(loan, now))
                recall(schedule, worker, loan);
        }
}
