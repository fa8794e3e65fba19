/* For LD_PRELOAD into two ranks of one thread each. In every stage, rank 0's rays wait until it has lent three
 * tasks, so rank 1 answers at least one. Rank 1 sends itself the signal FAULTY_HELPER_SIGNAL instead of its third
 * answer in the stage FAULTY_HELPER_STAGE, which counts from 1 among those that are shared. */
#include <dlfcn.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/protocol.h"

enum { TASKS_TO_LEND = 3 };

static atomic_int lent = TASKS_TO_LEND, answered;

static long number_of(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

static void note(const struct message *message)
{
    if (message->kind == MESSAGE_TASKS_BEGIN || message->kind == MESSAGE_TASKS_END)
        lent = message->kind == MESSAGE_TASKS_BEGIN ? 0 : TASKS_TO_LEND;
    lent += message->kind == MESSAGE_TASK;
    if (message->kind != MESSAGE_TASK_RESULT || message->run != number_of("FAULTY_HELPER_STAGE"))
        return;
    if (++answered == TASKS_TO_LEND) {
        fputs("the helper fails now\n", stderr);
        raise((int)number_of("FAULTY_HELPER_SIGNAL"));
    }
}

/* The data of a message goes in pieces of its own, none of which has this size in the tests. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request *request)
{
    if (count == sizeof(struct message))
        note(buf);
    return ((__typeof__(MPI_Isend) *)dlsym(RTLD_NEXT, "MPI_Isend"))(buf, count, datatype, dest, tag, comm, request);
}

typedef void ray_query(void *scene, void *second, void *third);

static ray_query *after_lending(ray_query *_Atomic *real, const char *name)
{
    if (!*real)
        *real = (ray_query *)dlsym(RTLD_NEXT, name);
    while (lent < TASKS_TO_LEND)
        usleep(1000);
    return *real;
}

void rtcOccluded1(void *scene, void *second, void *third)
{
    static ray_query *_Atomic real;
    after_lending(&real, "rtcOccluded1")(scene, second, third);
}

void rtcIntersect1(void *scene, void *second, void *third)
{
    static ray_query *_Atomic real;
    after_lending(&real, "rtcIntersect1")(scene, second, third);
}
