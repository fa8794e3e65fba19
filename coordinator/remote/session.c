#include "coordinator/remote/session.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/process.h"
#include "common/signals.h"
#include "common/version.h"
#include "coordinator/remote/channel.h"
#include "coordinator/remote/supervisor.h"
#include "coordinator/remote/transfer.h"

/* The request of the workspace's bake. It is removed when a client has been told how that bake ended. */
#define BAKE_REQUEST REMOTE_STATE "/request.json"

static const double poll_seconds = 0.02;

struct session {
    struct request request;
    struct supervised run;
    char *scratch; /* owned; a command that is no bake has this folder for its supervisor's files and its output */
    char *output;  /* owned; the folder that is fetched, or NULL */
};

/* The state is private, because a log holds the viewer's secret address. */
static bool enter_workspace(const char *workspace, struct error *error)
{
    return folder_make(workspace, error)
           && ((chdir(workspace) == 0 && (mkdir(REMOTE_STATE, 0700) == 0 || errno == EEXIST))
               || fail_system(error, "%s: cannot be used as a workspace: %s", workspace, strerror(errno)));
}

static bool start_command(struct session *session, const char *folder, struct error *error)
{
    size_t count = json_array_size(session->request.command);
    char *program = own_program(error);
    const char **words = allocate(count + 4, sizeof *words);
    words[0] = program;
    for (size_t i = 0; i < count; i++)
        words[1 + i] = json_string_value(json_array_get(session->request.command, i));
    if (session->output) {
        words[1 + count] = "--output";
        words[2 + count] = session->output;
    }
    bool started = program && supervised_start(folder, words, &session->run, error);
    free((void *)words);
    free(program);
    return started;
}

static bool is_latest_bake(const struct request *request)
{
    json_t *latest = json_load_file(BAKE_REQUEST, 0, NULL);
    bool same = json_equal(latest, request->json);
    json_decref(latest);
    return same;
}

/* The request is written first, so that a full disk cannot leave a bake that nobody can join. It gets its name last, so
 * that it never describes the earlier run. */
static bool start_new_bake(struct session *session, struct error *error)
{
    static const char staged[] = BAKE_REQUEST ".part";
    char *text = memory_checked(json_dumps(session->request.json, 0), 1, 1);
    unlink(BAKE_REQUEST);
    bool started = transfer_write_files(&session->request, error)
                   && file_write_temp(staged, BAKE_REQUEST, text, strlen(text), error)
                   && start_command(session, REMOTE_STATE, error) && file_rename_temp(staged, BAKE_REQUEST, error);
    free(text);
    return started;
}

/* The client joins a bake of the same request that still runs, or that has finished unseen. Any other bake is stopped,
 * which saves it, before its files are replaced. */
static bool join_or_start_bake(struct session *session, struct error *error)
{
    if (supervised_open(REMOTE_STATE, &session->run)) {
        bool is_sound = supervised_is_running(&session->run) ? !supervised_was_stopped(&session->run)
                                                             : supervised_status(&session->run) == 0;
        if (is_sound && is_latest_bake(&session->request))
            return true;
        supervised_stop(&session->run);
        while (supervised_is_running(&session->run))
            sleep_seconds(poll_seconds);
        supervised_close(&session->run);
    }
    return start_new_bake(session, error);
}

/* Commands that only read the archive run beside the bake. */
static bool start_beside_bake(struct session *session, struct error *error)
{
    char scratch[] = REMOTE_STATE "/command-XXXXXX";
    if (!mkdtemp(scratch))
        return fail_system(error, REMOTE_STATE ": cannot be written: %s", strerror(errno));
    session->scratch = text_format("%s", scratch);
    session->output = session->request.fetch ? text_format("%s/output", scratch) : NULL;
    return start_command(session, scratch, error);
}

static bool start_bake(struct session *session, struct error *error)
{
    int lock = open(REMOTE_STATE "/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return fail_system(error, REMOTE_STATE ": cannot be written: %s", strerror(errno));
    bool started = (flock(lock, LOCK_EX) == 0
                    || fail_system(error, "%s: its file system has no locks (%s); choose another folder",
                                   session->request.workspace, strerror(errno)))
                   && transfer_receive_blocks(&session->request, error) && join_or_start_bake(session, error);
    flock(lock, LOCK_UN); /* Closing would not release it, since the supervisor has inherited the descriptor. */
    close(lock);
    return started;
}

/* While the command runs, only whole lines are sent, so that the client can read each message by itself. */
static bool send_output(int log, bool running, off_t *sent, struct error *error)
{
    char text[1 << 16];
    for (ssize_t size; (size = pread(log, text, sizeof text, *sent)) > 0; *sent += size) {
        const char *line_end = memrchr(text, '\n', size);
        if (line_end)
            size = line_end + 1 - text;
        else if (running && size < (ssize_t)sizeof text)
            break;
        if (!channel_send(json_pack("{s:b, s:I}", "output", true, "size", (json_int_t)size), text, size, error))
            return false;
    }
    return true;
}

static bool follow_command(const struct supervised *run, struct error *error)
{
    for (off_t sent = 0;;) {
        bool running = supervised_is_running(run);
        if (!send_output(run->log, running, &sent, error))
            return false;
        enum client_event event = channel_wait(running ? poll_seconds : 0);
        if (event == CLIENT_GONE)
            return fail_system(error, "the connection was lost");
        if (!running)
            return true;
        if (event == CLIENT_CANCELLED)
            supervised_stop(run);
    }
}

static bool send_result(const struct session *session, struct error *error)
{
    int status = supervised_status(&session->run);
    if (status < 0)
        return fail_system(error, "the command was killed on the host; a bake resumes from its last checkpoint");
    if (status != STATUS_STOPPED && !supervised_log_has_room(&session->run))
        return fail_system(error, "%s: cannot be written: %s", session->request.workspace, strerror(errno));
    if (status == 0 && session->output && !transfer_send_folder(session->output, error))
        return false;
    if (!channel_send(json_pack("{s:i}", "status", status), NULL, 0, error))
        return false;
    if (is_latest_bake(&session->request))
        unlink(BAKE_REQUEST);
    return true;
}

/* Only a bake outlives its connection. */
static void end_session(struct session *session)
{
    if (session->scratch && supervised_is_running(&session->run))
        supervised_stop(&session->run);
    while (session->scratch && supervised_is_running(&session->run))
        sleep_seconds(poll_seconds);
    supervised_close(&session->run);
    if (session->scratch)
        transfer_remove_folder(session->scratch);
    free(session->scratch);
    free(session->output);
    json_decref(session->request.json);
}

/* The greeting starts a new line, since a login script may have printed part of one. */
static bool greet(struct error *error)
{
    putchar('\n');
    return channel_send(json_pack("{s:s, s:i}", "lightfarm", build_name, "protocol", REMOTE_PROTOCOL), NULL, 0, error);
}

bool remote_session(struct error *error)
{
    struct session session = {.run = {-1, -1, -1}};
    json_t *json = greet(error) ? channel_receive_json(error) : NULL;
    bool served = json && request_parse(json, &session.request, error)
                  && enter_workspace(session.request.workspace, error)
                  && (request_bakes(&session.request) ? start_bake : start_beside_bake)(&session, error)
                  && follow_command(&session.run, error) && send_result(&session, error);
    end_session(&session);
    return served;
}
