/* Linked into the sanitized programs. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

/* Ranks of mpirun are not searched for leaks. Open MPI's come from plug-ins that it has unloaded, and so have no name
 * to be suppressed by; and a buffer lent to it for a lost rank can never be freed. */
int __lsan_is_turned_off(void)
{
    return getenv("OMPI_COMM_WORLD_RANK") != NULL;
}

/* gcc 12's TSan does not know the two waits below, and would take what they order for races. It does know their twins
 * on the calendar's clock. */
static struct timespec by_calendar(clockid_t clock, const struct timespec *until)
{
    const long long second = 1000000000;
    struct timespec now, calendar;
    clock_gettime(clock, &now);
    clock_gettime(CLOCK_REALTIME, &calendar);
    long long end =
        (calendar.tv_sec + until->tv_sec - now.tv_sec) * second + calendar.tv_nsec + until->tv_nsec - now.tv_nsec;
    return (struct timespec){end / second, end % second};
}

int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
    struct timespec end = by_calendar(clock, until);
    return sem_timedwait(semaphore, &end);
}

int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock, const struct timespec *until)
{
    struct timespec end = by_calendar(clock, until);
    return pthread_timedjoin_np(thread, result, &end);
}
