#include "common/stage_clock.h"

#include <assert.h>
#include <pthread.h>

#include "common/clock.h"
#include "common/timeline.h"

#define NAME(value, name, words) name,
const char *const timed_stage_names[TIMED_STAGE_COUNT] = {TIMED_STAGES(NAME)};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    unsigned running;      /* starts that have not been stopped */
    double since, seconds; /* when the first of those was, and the time before that */
    double progress;       /* as in struct stage_activity */
} clocks[TIMED_STAGE_COUNT];

void stage_clock_start(enum timed_stage stage)
{
    if (stage == UNTIMED)
        return;
    pthread_mutex_lock(&lock);
    if (clocks[stage].running++ == 0) {
        clocks[stage].since = clock_seconds();
        clocks[stage].progress = -1;
        TIMELINE_NOTE(EVENT_STAGE, stage, 1);
    }
    pthread_mutex_unlock(&lock);
}

void stage_clock_stop(enum timed_stage stage)
{
    if (stage == UNTIMED)
        return;
    pthread_mutex_lock(&lock);
    assert(clocks[stage].running > 0);
    if (--clocks[stage].running == 0) {
        clocks[stage].seconds += clock_seconds() - clocks[stage].since;
        TIMELINE_NOTE(EVENT_STAGE, stage, 0);
    }
    pthread_mutex_unlock(&lock);
}

void stage_clock_set_progress(enum timed_stage stage, double share)
{
    pthread_mutex_lock(&lock);
    clocks[stage].progress = share;
    pthread_mutex_unlock(&lock);
}

struct stage_activity stage_clock_activity(void)
{
#define WORDS(value, name, words) words,
    static const char *const words[TIMED_STAGE_COUNT] = {TIMED_STAGES(WORDS)};
    struct stage_activity activity = {NULL, -1};
    pthread_mutex_lock(&lock);
    for (int stage = 0; stage < TIMED_STAGE_COUNT; stage++)
        if (clocks[stage].running && (stage != TIMED_SAVE || !activity.words))
            activity = (struct stage_activity){words[stage], clocks[stage].progress};
    pthread_mutex_unlock(&lock);
    return activity;
}

void stage_clock_read(double seconds[TIMED_STAGE_COUNT])
{
    pthread_mutex_lock(&lock);
    for (int stage = 0; stage < TIMED_STAGE_COUNT; stage++)
        seconds[stage] = clocks[stage].seconds + (clocks[stage].running ? clock_seconds() - clocks[stage].since : 0);
    pthread_mutex_unlock(&lock);
}

void stage_clock_reset(void)
{
    pthread_mutex_lock(&lock);
    for (int stage = 0; stage < TIMED_STAGE_COUNT; stage++) {
        clocks[stage].seconds = 0;
        clocks[stage].since = clock_seconds();
    }
    pthread_mutex_unlock(&lock);
}
