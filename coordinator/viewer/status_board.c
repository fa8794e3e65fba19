#include "coordinator/viewer/status_board.h"

#include "coordinator/import/gltf/gltf.h"

void status_board_free(struct status_board *board)
{
    free(board->workers);
    free(board->earlier_paths);
}

void status_board_begin_bake(struct status_board *board)
{
    pthread_mutex_lock(&board->lock);
    board->status = (struct farm_status){.seconds_left = -1, .worker_count = board->status.worker_count};
    for (size_t i = 0; i < board->status.worker_count; i++) {
        board->earlier_paths[i] = board->workers[i].report.paths = 0;
        board->workers[i].paths_per_second = 0;
    }
    pthread_mutex_unlock(&board->lock);
}

void status_board_end_run(struct status_board *board)
{
    pthread_mutex_lock(&board->lock);
    for (size_t i = 0; i < board->status.worker_count; i++) {
        board->earlier_paths[i] += board->workers[i].report.paths;
        board->workers[i].report.paths = 0;
    }
    pthread_mutex_unlock(&board->lock);
}

/* A farm has the same number of workers in every report. */
void status_board_report(struct status_board *board, const struct farm_status *status)
{
    pthread_mutex_lock(&board->lock);
    if (!board->earlier_paths)
        board->earlier_paths = allocate(status->worker_count, sizeof *board->earlier_paths);
    free(board->workers);
    board->workers = duplicate(status->workers, status->worker_count, sizeof *status->workers);
    board->status = *status;
    board->status.workers = NULL;
    pthread_mutex_unlock(&board->lock);
}

static void set_text(struct status_board *board, char *text, const char *message)
{
    pthread_mutex_lock(&board->lock);
    snprintf(text, sizeof(struct error), "%s", message);
    pthread_mutex_unlock(&board->lock);
}

void status_board_set_fault(struct status_board *board, const char *message)
{
    set_text(board, board->fault, message);
}

void status_board_set_farewell(struct status_board *board, const char *message)
{
    set_text(board, board->farewell, message);
}

static json_t *worker_json(const struct worker_status *worker, uint64_t earlier_paths)
{
    static const char *const states[] = {
        [WORKER_STARTING] = "starting", [WORKER_TRACING] = "tracing", [WORKER_LOST] = "lost"};
    const struct worker_report *report = &worker->report;
    return json_pack("{si so so so ss sf sf}", "rank", report->rank, "host", json_text(report->host), "backend",
                     json_text(report->backend), "device", json_text(report->device), "state", states[worker->state],
                     "paths", (double)(earlier_paths + report->paths), "pathsPerSecond", worker->paths_per_second);
}

json_t *status_board_json(struct status_board *board)
{
    json_t *workers = json_array();
    pthread_mutex_lock(&board->lock);
    const struct farm_status *status = &board->status;
    for (size_t i = 0; i < status->worker_count; i++)
        json_array_append_new(workers, worker_json(&board->workers[i], board->earlier_paths[i]));
    json_t *value = json_pack("{sf sf sf so so so}", "fraction", status->fraction, "secondsLeft", status->seconds_left,
                              "raysPerSecond", status->rays_per_second, "workers", workers, "fault",
                              json_text(board->fault), "farewell", json_text(board->farewell));
    pthread_mutex_unlock(&board->lock);
    return value;
}
