#include "coordinator/bake/stage_monitor.h"

#include <signal.h>

#include "common/clock.h"
#include "common/signals.h"
#include "coordinator/bake/progress_bar.h"

/* Stages that end within the grace period after a signal are saved as usual. */
static const double poll_seconds = 0.1, grace_seconds = 0.6;

static bool await_stop(struct stage_monitor *monitor)
{
    struct timespec until = timespec_of(clock_seconds() + poll_seconds);
    return sem_clockwait(&monitor->stop, CLOCK_MONOTONIC, &until) == 0;
}

/* SIGUSR1 is a batch system's warning, which leaves time to finish preparing, so that the next job need not. */
static bool is_asked_to_quit(void)
{
    return signals_received() && signals_received() != SIGUSR1;
}

static void *watch_stages(void *context)
{
    struct stage_monitor *monitor = context;
    struct progress_bar progress_bar = progress_bar_start();
    for (double last_unasked = clock_seconds(); !await_stop(monitor);) {
        if (!monitor->abandon || !is_asked_to_quit())
            last_unasked = clock_seconds();
        else if (clock_seconds() - last_unasked >= grace_seconds)
            monitor->abandon(monitor->context);
        progress_bar_show_stage(&progress_bar, stage_clock_activity());
    }
    progress_bar_stop(&progress_bar);
    return NULL;
}

void stage_monitor_start(struct stage_monitor *monitor)
{
    sem_init(&monitor->stop, 0, 0);
    monitor->running = pthread_create(&monitor->thread, NULL, watch_stages, monitor) == 0;
}

void stage_monitor_stop(struct stage_monitor *monitor)
{
    sem_post(&monitor->stop);
    if (monitor->running)
        pthread_join(monitor->thread, NULL);
    monitor->running = false;
    sem_destroy(&monitor->stop);
}
