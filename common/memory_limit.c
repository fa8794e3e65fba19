/* Finds the memory limit that the machine, control groups and `ulimit` put on this process. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "common/memory.h"

/* Returns the lowest limit among a control group and its ancestors. It overwrites the path in `group`. */
static double group_limit(const char *root, char *group, const char *name)
{
    double limit = INFINITY;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = 0;
        char *path = text_format("%s%s/%s", root, group, name), text[32] = "";
        FILE *file = fopen(path, "re");
        if (file && fgets(text, sizeof text, file) && strtod(text, NULL) > 0) /* "max" is no number */
            limit = fmin(limit, strtod(text, NULL));
        if (file)
            fclose(file);
        free(path);
    }
    return limit;
}

/* Slurm and containers set these. Version 2 of control groups names no controller in its line. */
static double control_group_limit(void)
{
    double limit = INFINITY;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return limit;
    for (char line[4096], *at; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = 0;
        if (strncmp(line, "0::", 3) == 0)
            limit = fmin(limit, group_limit("/sys/fs/cgroup", line + 3, "memory.max"));
        else if ((at = strstr(line, ":memory:")))
            limit = fmin(limit, group_limit("/sys/fs/cgroup/memory", at + strlen(":memory:"), "memory.limit_in_bytes"));
    }
    fclose(file);
    return limit;
}

static double resource_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? (double)limit.rlim_cur : INFINITY;
}

double memory_limit(void)
{
    struct sysinfo machine;
    double limit = control_group_limit();
    if (sysinfo(&machine) == 0)
        limit = fmin(limit, (double)machine.totalram * machine.mem_unit) + (double)machine.totalswap * machine.mem_unit;
    return fmin(limit, fmin(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)));
}
