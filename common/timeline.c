#include "common/timeline.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "common/log.h"

#define NAME(value, name) name,
const char *const timeline_event_names[TIMELINE_EVENT_COUNT] = {TIMELINE_EVENTS(NAME)};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *file;
static double command_start;

static void warn_of_failure(void)
{
    log_line("warning: %s: cannot be written: %s", getenv(TIMELINE_VARIABLE), strerror(errno));
}

void timeline_open(double start)
{
    const char *path = getenv(TIMELINE_VARIABLE);
    pthread_mutex_lock(&lock);
    command_start = start;
    if (path && !(file = fopen(path, "we")))
        warn_of_failure();
    pthread_mutex_unlock(&lock);
}

void timeline_close(void)
{
    pthread_mutex_lock(&lock);
    if (file && fclose(file) != 0)
        warn_of_failure();
    file = NULL;
    pthread_mutex_unlock(&lock);
}

bool timeline_is_open(void)
{
    pthread_mutex_lock(&lock);
    bool is_open = file;
    pthread_mutex_unlock(&lock);
    return is_open;
}

static void write_line(enum timeline_event event, const double numbers[MOST_EVENT_NUMBERS])
{
    int count = MOST_EVENT_NUMBERS;
    while (count > 1 && numbers[count - 1] == 0)
        count--;
    fprintf(file, "%.6f %s", clock_seconds() - command_start, timeline_event_names[event]);
    for (int i = 0; i < count; i++)
        fprintf(file, " %.10g", numbers[i]);
    fputc('\n', file);
}

void timeline_note(enum timeline_event event, const double numbers[MOST_EVENT_NUMBERS])
{
    pthread_mutex_lock(&lock);
    if (file)
        write_line(event, numbers);
    pthread_mutex_unlock(&lock);
}

void timeline_await(enum timeline_lane lane, struct async_task *work)
{
    TIMELINE_NOTE(EVENT_AWAIT, lane);
    async_wait(work);
    TIMELINE_NOTE(EVENT_RESUME, lane);
}
