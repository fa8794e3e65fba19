/* For LD_PRELOAD: sends the process the signal RENAME_SIGNAL when it is about to give a file a name that ends in
 * RENAME_ENDING. A thread is started first that blocks no signal, as the program's own pool would be. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *idle(void *unused)
{
    while (pause())
        continue;
    return unused;
}

__attribute__((constructor)) static void start_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, idle, NULL) == 0)
        pthread_detach(thread);
}

int rename(const char *old, const char *new)
{
    const char *ending = getenv("RENAME_ENDING"), *number = getenv("RENAME_SIGNAL");
    const char *found = ending ? strstr(new, ending) : NULL;
    if (number && found && strcmp(found, ending) == 0)
        kill(getpid(), (int)strtol(number, NULL, 10));
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}
