#include "common/launcher.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

static int number_in(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

int launcher_rank(void)
{
    return number_in("OMPI_COMM_WORLD_RANK", number_in("PMIX_RANK", number_in("PMI_RANK", -1)));
}

bool launcher_started_others(void)
{
    return launcher_rank() >= 0 && number_in("OMPI_COMM_WORLD_SIZE", number_in("SLURM_STEP_NUM_TASKS", 0)) != 1;
}

bool launcher_has_one_host(void)
{
    return number_in("OMPI_COMM_WORLD_LOCAL_SIZE", 0) == number_in("OMPI_COMM_WORLD_SIZE", -1);
}

/* Returns the process id of mpirun, or of its daemon on this host. That is the parent of the process group's leader,
 * because mpirun starts a new group for each rank, including any wrappers. */
static pid_t find_launcher(void)
{
    char *path = text_format("/proc/%d/status", getpgrp()), line[256];
    FILE *status = fopen(path, "re");
    pid_t parent = 0;
    while (status && !parent && fgets(line, sizeof line, status))
        if (strncmp(line, "PPid:", 5) == 0)
            parent = (pid_t)strtol(line + 5, NULL, 10);
    if (status)
        fclose(status);
    free(path);
    return parent;
}

/* Open MPI 4 passes its options on in the environment. Version 5 does not, so the launcher's command line is read
 * too. */
static bool mentions_binding(const char *path)
{
    static const char *const signs[] = {"-bind-to",  "binding_policy=", ":pe=",         "-cpu-set",
                                        "-cpu-list", "cpu_set=",        "cpu_list=",    "rankfile",
                                        "pe-list=",  "cpus-per-",       "cpus_per_rank"};
    FILE *words = fopen(path, "re");
    char *word = NULL;
    bool found = false;
    for (size_t size = 0; words && !found && getdelim(&word, &size, 0, words) > 0;)
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            found |= strcasestr(word, signs[i]) != NULL;
    if (words)
        fclose(words);
    free(word);
    return found;
}

/* If a wrapper has changed the binding since the launch, it counts as the user's choice. */
bool launcher_bound_by_default(const cpu_set_t *binding, cpu_set_t *launcher_cpus)
{
    cpu_set_t first_given;
    pid_t launcher = getenv("OMPI_COMM_WORLD_RANK") ? find_launcher() : 0;
    if (!launcher || sched_getaffinity(launcher, sizeof *launcher_cpus, launcher_cpus) != 0
        || sched_getaffinity(getpgrp(), sizeof first_given, &first_given) != 0 || !CPU_EQUAL(binding, &first_given))
        return false;
    char *command = text_format("/proc/%d/cmdline", launcher);
    bool asked = mentions_binding("/proc/self/environ") || mentions_binding(command);
    free(command);
    return !asked;
}
