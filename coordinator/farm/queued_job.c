#include "coordinator/farm/queued_job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/process.h"
#include "common/signals.h"

enum { CANCEL_ATTEMPTS = 60 }; /* about a second apart */

/* Sites ask that their scheduler is not polled often, so it is asked quickly only when the job is about to end. */
static const double log_seconds = 0.25, queue_seconds = 30, ending_seconds = 1, listing_seconds = 60;

/* Slurm and PBS both begin an id with a number that is unique in the queue. */
static long last_number_in(const char *path, long otherwise)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    long number = otherwise;
    for (char line[256], *end; fgets(line, sizeof line, file);) {
        long found = strtol(line, &end, 10);
        number = end > line ? found : number;
    }
    fclose(file);
    return number;
}

/* A scheduler that does not answer is taken to have the job still, since it may only be restarting. */
static bool is_queued(enum batch_system system, long id)
{
    const char *slurm[] = {"squeue", "--me", "--all", "--noheader", "--format=%A", NULL}, *pbs[] = {"qselect", NULL};
    FILE *listing = tmpfile();
    if (!listing)
        return true;
    pid_t process;
    struct error error;
    bool started = process_start(system == BATCH_SLURM ? slurm : pbs, fileno(listing), &process, &error);
    if (!started)
        log_line("warning: %s", error.message);
    bool queued = !started || process_end(process, listing_seconds) != 0;
    fseek(listing, 0, SEEK_SET);
    for (char line[256]; !queued && fgets(line, sizeof line, listing);)
        queued = strtol(line, NULL, 10) == id;
    fclose(listing);
    return queued;
}

static bool has_left(const struct queued_job *job)
{
    long id = last_number_in(job->ids, -1);
    return !is_queued(job->system, id) && last_number_in(job->ids, -1) == id;
}

static const char *cancel_program(enum batch_system system)
{
    return system == BATCH_SLURM ? "scancel" : "qdel";
}

/* Returns whether the scheduler took the request. */
static bool cancel(const struct queued_job *job, long id)
{
    char *text = text_format("%ld", id);
    const char *words[] = {cancel_program(job->system), text, NULL};
    pid_t process;
    struct error error;
    bool started = process_start(words, STDERR_FILENO, &process, &error);
    if (!started)
        log_line("warning: %s", error.message);
    free(text);
    return started && process_end(process, listing_seconds) == 0;
}

/* The log is opened each time, because only then does NFS show what another host has written. */
static void copy_log(const char *path, long *copied)
{
    FILE *log = fopen(path, "re");
    if (!log)
        return;
    fseek(log, *copied, SEEK_SET);
    char text[4096];
    for (size_t size; (size = fread(text, 1, sizeof text, log)) > 0; *copied += (long)size)
        fwrite(text, 1, size, stdout);
    fclose(log);
    fflush(stdout);
}

bool queued_job_follow(const struct queued_job *job, int *status, struct error *error)
{
    long id = last_number_in(job->ids, -1), cancelled_id = -1, copied = 0;
    if (id < 0)
        return fail_system(error, "the batch system gave no job id, so the job cannot be followed");
    log_line("queued as job %ld", id);
    bool left = false, was_heard = true;
    int attempts = 0;
    for (double asked = clock_seconds(); !left; copy_log(job->log, &copied)) {
        signals_wait(log_seconds);
        id = last_number_in(job->ids, id);
        if (signals_received() && cancelled_id != id)
            was_heard = cancel(job, cancelled_id = id);
        bool ending = signals_received() || last_number_in(job->status, -1) >= 0;
        if (clock_seconds() - asked > (ending ? ending_seconds : queue_seconds)) {
            left = has_left(job);
            was_heard = was_heard || left || cancel(job, id);
            asked = clock_seconds();
            if (!was_heard && ++attempts == CANCEL_ATTEMPTS)
                return fail_system(error, "job %ld could not be cancelled; stop it with `%s %ld`", id,
                                   cancel_program(job->system), id);
        }
    }
    *status = (int)last_number_in(job->status, signals_received() ? STATUS_STOPPED : -1);
    return *status >= 0
           || fail_system(error, "job %ld left the queue before its bake ended; the same command resumes it", id);
}

bool queued_job_create(struct queued_job *job, enum batch_system system, const char *archive, struct error *error)
{
    *job = (struct queued_job){system, text_format("%s" QUEUE_LOG, archive), text_format("%s" QUEUE_IDS, archive),
                               text_format("%s" QUEUE_STATUS, archive), -1};
    long earlier = last_number_in(job->ids, -1);
    if (earlier >= 0 && is_queued(system, earlier))
        return fail(error, "%s: job %ld is still in the queue for it; wait for that job, or stop it with `%s %ld`",
                    archive, earlier, cancel_program(system), earlier);
    if (!file_write(job->log, "", 0, error) || !file_write(job->status, "", 0, error))
        return false;
    job->ids_descriptor = open(job->ids, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
    return job->ids_descriptor >= 0 || fail_system(error, "%s: cannot be written: %s", job->ids, strerror(errno));
}

void queued_job_free(struct queued_job *job)
{
    if (job->ids_descriptor >= 0) {
        close(job->ids_descriptor);
        unlink(job->ids);
        unlink(job->status);
    }
    free(job->log);
    free(job->ids);
    free(job->status);
}
