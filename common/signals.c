#include "common/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

#include "common/clock.h"

static atomic_int first_received;

static sigset_t stop_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    return set;
}

void signals_block(void)
{
    sigset_t set = stop_signals();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void signals_unblock(void)
{
    sigset_t set = stop_signals();
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

int signals_wait(double seconds)
{
    sigset_t set = stop_signals();
    struct timespec span = timespec_of(seconds);
    int number = sigtimedwait(&set, NULL, &span);
    if (number <= 0)
        return 0;
    atomic_compare_exchange_strong(&first_received, &(int){0}, number);
    return number;
}

int signals_received(void)
{
    if (!first_received)
        signals_wait(0);
    return first_received;
}
