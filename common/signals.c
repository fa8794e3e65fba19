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

static void note_signal(int number)
{
    atomic_compare_exchange_strong(&first_received, &(int){0}, number);
}

void signals_catch(void)
{
    sigset_t set = stop_signals();
    sigaddset(&set, SIGHUP);
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction old;
        if (sigismember(&set, number) && sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(number, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    }
}

int signals_wait(double seconds)
{
    sigset_t set = stop_signals();
    struct timespec span = timespec_of(seconds);
    int number = sigtimedwait(&set, NULL, &span);
    if (number <= 0)
        return 0;
    note_signal(number);
    return number;
}

int signals_received(void)
{
    if (!first_received)
        signals_wait(0);
    return first_received;
}
