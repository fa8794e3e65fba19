#include "coordinator/farm/submit.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/process.h"
#include "common/signals.h"
#include "coordinator/farm/directives.h"
#include "coordinator/farm/queued_job.h"

enum { SHORTEST_TURN = 60, USUAL_TURN = 3600, LONGEST_TURN = 365 * 24 * 3600, LAST_MOMENT = 10 }; /* seconds */

/* A submission with its defaults filled in. Its own strings are owned. */
struct batch_script {
    const struct submission *submission;
    char *program, *job, *archive, *script;
    unsigned nodes, seconds;
};

/* Quotes any text as one word for bash. Control characters are escaped, since sbatch refuses some. */
static void put_word(FILE *out, const char *word)
{
    if (*word && !word[strspn(word, ALPHANUMERIC "_./=:+-")]) {
        fputs(word, out);
        return;
    }
    fputs("$'", out);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++)
        if (*at < ' ' || *at == 0x7f)
            fprintf(out, "\\%03o", *at);
        else
            fprintf(out, "%s%c", *at == '\'' || *at == '\\' ? "\\" : "", *at);
    fputc('\'', out);
}

static void put_variable(FILE *out, const char *name, const char *value)
{
    fprintf(out, "%s=", name);
    put_word(out, value);
    fputc('\n', out);
}

/* A rank for each GPU keeps it near its memory, and loses only that GPU if it fails. */
static void put_bake(FILE *out, const struct batch_script *plan)
{
    const struct submission *submission = plan->submission;
    unsigned ranks = plan->nodes * (submission->gpus ? submission->gpus : 1);
    unsigned saving = (unsigned)fmin(fmax(plan->seconds / 10.0, 2 * LAST_MOMENT), 600);
    fprintf(out, "timeout --foreground --signal=KILL %u \"$program\" bake \"$job\" -o \"$archive\" --time-limit %us",
            plan->seconds - LAST_MOMENT, plan->seconds - saving);
    if (ranks > 1)
        fprintf(out, " --ranks %u", ranks);
    if (plan->nodes > 1 && submission->system == BATCH_PBS)
        fputs(" --hostfile \"$PBS_NODEFILE\"", out);
    if (submission->gpus)
        fputs(" --device gpu", out);
    if (submission->cores && !submission->gpus)
        fprintf(out, " --threads %u", submission->cores);
    for (char *const *argument = submission->bake_arguments; argument && *argument; argument++) {
        fputc(' ', out);
        put_word(out, *argument);
    }
}

/* Leaves the files that queued_job.h describes. Trapping SIGTERM keeps the job alive while a cancelled bake saves. */
static void put_reporting(FILE *out)
{
    fputs("\nexec >> \"$archive" QUEUE_LOG "\" 2>&1\n"
          ": > \"$archive" QUEUE_STATUS "\"\n"
          "trap 'echo $? > \"$archive" QUEUE_STATUS "\"' EXIT\n"
          "trap 'exit 75' TERM\n",
          out);
}

static void put_requeue(FILE *out, const struct submission *submission)
{
    if (submission->wait)
        fputs("trap - EXIT\n", out);
    if (submission->system == BATCH_SLURM)
        fputs("scontrol requeue \"$SLURM_JOB_ID\"\n", out);
    else
        fprintf(out, "cd \"$PBS_O_WORKDIR\" && qsub \"$script\"%s\n",
                submission->wait ? " >> \"$archive" QUEUE_IDS "\"" : "");
}

static void put_script(FILE *out, const struct batch_script *plan)
{
    bool slurm = plan->submission->system == BATCH_SLURM;
    fputs("#!/bin/bash\n", out);
    directives_put(out, plan->submission, plan->nodes, plan->seconds);
    fputc('\n', out);
    if (!slurm)
        put_variable(out, "script", plan->script);
    else if (directives_cores(plan->submission))
        fprintf(out, "export SRUN_CPUS_PER_TASK=%u\n", directives_cores(plan->submission));
    put_variable(out, "program", plan->program);
    put_variable(out, "job", plan->job);
    put_variable(out, "archive", plan->archive);
    if (plan->submission->wait)
        put_reporting(out);
    fputs("\ndigest() { \"$program\" info \"$archive\" --json 2>/dev/null | grep -o '\"digest\": *\"[^\"]*\"'; }\n"
          "before=$(digest)\n\n"
          "# The bake saves ahead of the wall time. Its sums are safe by then, should finishing them take too long.\n",
          out);
    put_bake(out, plan);
    fputs("\nstatus=$?\n"
          "case $status in 75 | 124 | 137) ;; *) exit $status ;; esac\n\n"
          "if [ \"$(digest)\" = \"$before\" ]; then\n"
          "    echo 'error: this turn saved nothing new; submit the bake with more time or memory' >&2\n"
          "    exit 1\n"
          "fi\n",
          out);
    put_requeue(out, plan->submission);
}

static char *absolute(const char *folder, const char *path)
{
    return *path == '/' ? text_format("%s", path) : text_format("%s/%s", folder, path);
}

static bool make_plan(const struct submission *submission, struct batch_script *plan, struct error *error)
{
    double seconds = submission->wall_seconds ? submission->wall_seconds : USUAL_TURN;
    if (!(seconds >= SHORTEST_TURN && seconds <= LONGEST_TURN))
        return fail(error, "the wall time must be from a minute to a year");
    if (!directives_check(submission, error))
        return false;
    char *folder = get_current_dir_name();
    if (!folder)
        return fail_system(error, "cannot find the current folder: %s", strerror(errno));
    *plan = (struct batch_script){.submission = submission,
                                  .program = own_program(error),
                                  .job = absolute(folder, submission->job),
                                  .archive = absolute(folder, submission->archive),
                                  .nodes = submission->nodes ? submission->nodes : 1,
                                  .seconds = (unsigned)seconds};
    plan->script = text_format("%s.%s", plan->archive, submission->system == BATCH_SLURM ? "sbatch" : "pbs");
    free(folder);
    return plan->program != NULL;
}

static bool write_script(const struct batch_script *plan, struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return fail_system(error, "out of memory");
    put_script(out, plan);
    fclose(out);
    bool written = file_write(plan->script, text, size, error);
    free(text);
    return written;
}

static bool queue_script(const struct batch_script *plan, int answer, struct error *error)
{
    bool slurm = plan->submission->system == BATCH_SLURM;
    const char *plain[] = {slurm ? "sbatch" : "qsub", plan->script, NULL};
    const char *id_alone[] = {"sbatch", "--parsable", plan->script, NULL};
    pid_t process;
    return write_script(plan, error)
           && process_start(slurm && plan->submission->wait ? id_alone : plain, answer, &process, error)
           && (process_end(process, INFINITY) == 0 || fail_system(error, "%s refused %s", plain[0], plan->script));
}

static bool queue_and_wait(const struct batch_script *plan, int *status, struct error *error)
{
    struct queued_job job;
    signals_block();
    bool done = queued_job_create(&job, plan->submission->system, plan->archive, error)
                && queue_script(plan, job.ids_descriptor, error) && queued_job_follow(&job, status, error);
    queued_job_free(&job);
    return done;
}

bool submit_bake(const struct submission *submission, int *status, struct error *error)
{
    struct batch_script plan = {0};
    bool done = make_plan(submission, &plan, error);
    if (done && submission->dry_run)
        put_script(stdout, &plan);
    else if (done)
        done = submission->wait ? queue_and_wait(&plan, status, error) : queue_script(&plan, STDOUT_FILENO, error);
    free(plan.program);
    free(plan.job);
    free(plan.archive);
    free(plan.script);
    return done;
}
