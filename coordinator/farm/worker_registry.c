#include "coordinator/farm/worker_registry.h"

#include <assert.h>
#include <string.h>

void registry_create(struct worker_registry *registry, uint32_t count)
{
    *registry = (struct worker_registry){
        .workers = allocate(count, sizeof *registry->workers), .count = count, .remarks.quiet = true};
    for (uint32_t rank = 0; rank < count; rank++)
        registry->workers[rank].liveness = MESSAGE_ALIVE;
}

void registry_free(struct worker_registry *registry)
{
    for (uint32_t rank = 0; rank < registry->count; rank++)
        free(registry->workers[rank].unreported_failure);
    free(registry->workers);
    warnings_free(&registry->remarks);
    *registry = (struct worker_registry){0};
}

void registry_begin_run(struct worker_registry *registry)
{
    registry->run++;
    registry->failure = (struct error){0};
    for (struct registered_worker *worker = registry->workers; worker < registry->workers + registry->count; worker++) {
        free(worker->unreported_failure);
        *worker = (struct registered_worker){.introduction = worker->introduction, .liveness = worker->liveness};
    }
}

static bool is_tracing(const struct registered_worker *worker)
{
    return worker->ready && !worker->failed && worker->liveness == MESSAGE_ALIVE;
}

static void warn_about_rank(const struct worker_registry *registry, int rank, const char *news)
{
    const char *host = registry->workers[rank].introduction.host;
    log_line("warning: rank %d%s%s %s", rank, *host ? " on " : "", host, news);
}

/* Failures are reported only once some worker is tracing. If none ever is, a single error covers them all. */
static void report_failures(struct worker_registry *registry)
{
    bool any_works = false;
    for (uint32_t rank = 0; rank < registry->count; rank++)
        any_works |= is_tracing(&registry->workers[rank]);
    for (uint32_t rank = 0; any_works && rank < registry->count; rank++) {
        struct registered_worker *worker = &registry->workers[rank];
        if (worker->unreported_failure)
            warn_about_rank(registry, (int)rank, worker->unreported_failure);
        free(worker->unreported_failure);
        worker->unreported_failure = NULL;
    }
}

static void register_device(struct worker_registry *registry, struct registered_worker *worker,
                            const struct introduction *introduction)
{
    worker->introduction = *introduction;
    size_t known = registry->remarks.count;
    if (*introduction->description.remark)
        warn(&registry->remarks, "%s", introduction->description.remark);
    if (registry->remarks.count > known)
        log_line("%s %s: %s", introduction->host,
                 strcmp(introduction->description.backend, "cpu") == 0 ? "traces on its CPU"
                                                                       : "goes on without one of its devices",
                 introduction->description.remark);
}

static void note_failure(struct worker_registry *registry, struct registered_worker *worker,
                         const struct error *failure)
{
    if (!worker->failed)
        worker->unreported_failure =
            text_format("has no working device, so the others do its work: %s", failure->message);
    worker->failed = true;
    if (!registry->failure.fault)
        registry->failure = *failure;
}

static void note_liveness(struct worker_registry *registry, int rank, enum message_kind liveness)
{
    if (liveness == MESSAGE_ALIVE)
        warn_about_rank(registry, rank, "answers again");
    else if (registry->workers[rank].liveness == MESSAGE_ALIVE)
        warn_about_rank(registry, rank, "has stopped answering, so the others do its work");
    registry->workers[rank].liveness = liveness;
}

void registry_handle_message(struct worker_registry *registry, const struct message *message, struct schedule *schedule)
{
    assert(message->rank >= 0 && (uint32_t)message->rank < registry->count);
    struct registered_worker *worker = &registry->workers[message->rank];
    if (message->kind == MESSAGE_OPENED)
        register_device(registry, worker, message->data);
    else if (message->kind >= MESSAGE_SILENT)
        note_liveness(registry, message->rank, message->kind);
    else if (message->kind == MESSAGE_READY && message->run == registry->run)
        worker->ready = true;
    else if (message->kind == MESSAGE_FAILURE && message->run == registry->run)
        note_failure(registry, worker, message->data);
    report_failures(registry);

    const struct worker_description *description = &worker->introduction.description;
    if (schedule && is_tracing(worker))
        schedule_join(schedule, message->rank, description->depth, description->least_paths, description->least_items);
    else if (schedule && (worker->failed || worker->liveness != MESSAGE_ALIVE))
        schedule_lose(schedule, message->rank);
}

bool registry_check(const struct worker_registry *registry, struct error *error)
{
    for (uint32_t rank = 0; rank < registry->count; rank++)
        if (!registry->workers[rank].failed && registry->workers[rank].liveness != MESSAGE_GONE)
            return true;
    *error = registry->failure;
    if (registry->count > 1)
        error_set(error, error->fault, "no rank has a working device: %s", error->message);
    return false;
}

struct worker_status registry_status(const struct worker_registry *registry, const struct schedule *schedule,
                                     uint32_t rank)
{
    assert(rank < registry->count);
    const struct registered_worker *worker = &registry->workers[rank];
    const struct introduction *introduction = &worker->introduction;
    struct worker_status status = {.report = {.rank = (int)rank, .paths = schedule->workers[rank].paths}};
    memcpy(status.report.host, introduction->host, sizeof status.report.host);
    memcpy(status.report.backend, introduction->description.backend, sizeof status.report.backend);
    memcpy(status.report.device, introduction->description.device, sizeof status.report.device);
    bool lost = worker->failed || worker->liveness != MESSAGE_ALIVE;
    status.state = lost ? WORKER_LOST : worker->ready ? WORKER_TRACING : WORKER_STARTING;
    status.paths_per_second = lost ? 0 : schedule_speed(schedule, rank);
    return status;
}

void registry_report(const struct worker_registry *registry, const struct schedule *schedule, struct progress *progress)
{
    progress->workers = reallocate(progress->workers, registry->count, sizeof *progress->workers);
    progress->worker_count = 0;
    for (uint32_t rank = 0; rank < registry->count; rank++)
        if (*registry->workers[rank].introduction.description.backend)
            progress->workers[progress->worker_count++] = registry_status(registry, schedule, rank).report;
}
