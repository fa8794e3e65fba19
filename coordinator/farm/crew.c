#include "coordinator/farm/crew.h"

#include <string.h>

void crew_create(struct crew *crew, uint32_t count)
{
    *crew = (struct crew){.members = allocate(count, sizeof *crew->members), .count = count, .remarks.quiet = true};
    for (uint32_t rank = 0; rank < count; rank++)
        crew->members[rank].standing = MESSAGE_BACK;
}

void crew_free(struct crew *crew)
{
    for (uint32_t rank = 0; rank < crew->count; rank++)
        free(crew->members[rank].untold);
    free(crew->members);
    warnings_free(&crew->remarks);
    *crew = (struct crew){0};
}

void crew_begin_run(struct crew *crew)
{
    crew->run++;
    crew->failure = (struct error){0};
    for (struct member *member = crew->members; member < crew->members + crew->count; member++) {
        free(member->untold);
        *member = (struct member){.introduction = member->introduction, .standing = member->standing};
    }
}

static bool is_tracing(const struct member *member)
{
    return member->ready && !member->failed && member->standing == MESSAGE_BACK;
}

static void tell_of(const struct crew *crew, int rank, const char *news)
{
    const char *host = crew->members[rank].introduction.host;
    log_line("warning: rank %d%s%s %s", rank, *host ? " on " : "", host, news);
}

/* Failures wait until some worker is seen to work: if none does, one error says it all. */
static void tell_of_failures(struct crew *crew)
{
    bool any_works = false;
    for (uint32_t rank = 0; rank < crew->count; rank++)
        any_works |= is_tracing(&crew->members[rank]);
    for (uint32_t rank = 0; any_works && rank < crew->count; rank++) {
        struct member *member = &crew->members[rank];
        if (member->untold)
            tell_of(crew, (int)rank, member->untold);
        free(member->untold);
        member->untold = NULL;
    }
}

static void introduce(struct crew *crew, struct member *member, const struct introduction *introduction)
{
    member->introduction = *introduction;
    size_t known = crew->remarks.count;
    if (*introduction->description.remark)
        warn(&crew->remarks, "%s", introduction->description.remark);
    if (crew->remarks.count > known)
        log_line("%s traces on its CPU: %s", introduction->host, introduction->description.remark);
}

static void note_failure(struct crew *crew, struct member *member, const struct error *failure)
{
    if (!member->failed)
        member->untold = text_format("has no working device, so the others do its work: %s", failure->message);
    member->failed = true;
    if (!crew->failure.fault)
        crew->failure = *failure;
}

static void note_standing(struct crew *crew, int rank, enum message_kind standing)
{
    if (standing == MESSAGE_BACK)
        tell_of(crew, rank, "answers again");
    else if (crew->members[rank].standing == MESSAGE_BACK)
        tell_of(crew, rank, "has stopped answering, so the others do its work");
    crew->members[rank].standing = standing;
}

void crew_hear(struct crew *crew, const struct message *message, struct schedule *schedule)
{
    struct member *member = &crew->members[message->rank];
    if (message->kind == MESSAGE_OPENED)
        introduce(crew, member, message->data);
    else if (message->kind >= MESSAGE_SILENT)
        note_standing(crew, message->rank, message->kind);
    else if (message->kind == MESSAGE_READY && message->run == crew->run)
        member->ready = true;
    else if (message->kind == MESSAGE_FAILURE && message->run == crew->run)
        note_failure(crew, member, message->data);
    tell_of_failures(crew);

    const struct worker_description *description = &member->introduction.description;
    if (schedule && is_tracing(member))
        schedule_join(schedule, message->rank, description->depth, description->least_paths, description->least_items);
    else if (schedule && (member->failed || member->standing != MESSAGE_BACK))
        schedule_lose(schedule, message->rank);
}

bool crew_check(const struct crew *crew, struct error *error)
{
    for (uint32_t rank = 0; rank < crew->count; rank++)
        if (!crew->members[rank].failed && crew->members[rank].standing != MESSAGE_GONE)
            return true;
    *error = crew->failure;
    if (crew->count > 1)
        error_set(error, error->fault, "no rank has a working device: %s", error->message);
    return false;
}

struct worker_status crew_status(const struct crew *crew, const struct schedule *schedule, uint32_t rank)
{
    const struct member *member = &crew->members[rank];
    const struct introduction *introduction = &member->introduction;
    struct worker_status status = {.report = {.rank = (int)rank, .paths = schedule->workers[rank].paths}};
    memcpy(status.report.host, introduction->host, sizeof status.report.host);
    memcpy(status.report.backend, introduction->description.backend, sizeof status.report.backend);
    memcpy(status.report.device, introduction->description.device, sizeof status.report.device);
    bool lost = member->failed || member->standing != MESSAGE_BACK;
    status.state = lost ? WORKER_LOST : member->ready ? WORKER_TRACING : WORKER_STARTING;
    status.paths_per_second = lost ? 0 : schedule_speed(schedule, rank);
    return status;
}

void crew_report(const struct crew *crew, const struct schedule *schedule, struct progress *progress)
{
    progress->workers = reallocate(progress->workers, crew->count, sizeof *progress->workers);
    progress->worker_count = 0;
    for (uint32_t rank = 0; rank < crew->count; rank++)
        if (*crew->members[rank].introduction.description.backend)
            progress->workers[progress->worker_count++] = crew_status(crew, schedule, rank).report;
}
