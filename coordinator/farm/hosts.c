#include "coordinator/farm/hosts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/process.h"

enum { LARGEST_FILE = 1 << 24, PROBES_AT_ONCE = 32 };

static const char blanks[] = " \t";
static const double answering_seconds = 30;

bool hosts_read(const char *path, struct hosts *hosts, struct error *error)
{
    struct bytes text;
    if (!file_read(path, LARGEST_FILE, &text, error))
        return false;
    char *rest = (char *)text.data;
    if (strncmp(rest, "\xef\xbb\xbf", 3) == 0)
        rest += 3;
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        line += strspn(line, blanks);
        if (*line && *line != '#')
            APPEND(hosts->lines, hosts->count, text_format("%s", line));
    }
    free(text.data);
    return hosts->count || fail(error, "%s names no host; write one a line", path);
}

void hosts_free(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        free(hosts->lines[i]);
    free(hosts->lines);
    *hosts = (struct hosts){0};
}

char *hosts_file(char *const *lines, size_t count, int *descriptor)
{
    *descriptor = memfd_create("hosts", MFD_CLOEXEC);
    for (size_t i = 0; i < count; i++)
        dprintf(*descriptor, "%s\n", lines[i]);
    return text_format("/proc/%d/fd/%d", getpid(), *descriptor);
}

struct host_probe {
    pid_t mpirun; /* 0 if it did not start */
    int file;
};

static struct host_probe probe_host(char *const *line, const char *program)
{
    struct host_probe probe = {0};
    struct error ignored;
    char *path = hosts_file(line, 1, &probe.file);
    const char *words[] = {MPIRUN_WORDS, "-n", "1", "--hostfile", path, program, "--version", NULL};
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (!process_start(words, nowhere, &probe.mpirun, &ignored))
        probe.mpirun = 0;
    close(nowhere);
    free(path);
    return probe;
}

void hosts_drop_unreachable(struct hosts *hosts, const char *program)
{
    size_t kept = 0;
    for (size_t first = 0; first < hosts->count; first += PROBES_AT_ONCE) {
        struct host_probe probes[PROBES_AT_ONCE];
        size_t count = hosts->count - first < PROBES_AT_ONCE ? hosts->count - first : PROBES_AT_ONCE;
        for (size_t i = 0; i < count; i++)
            probes[i] = probe_host(&hosts->lines[first + i], program);
        double end = clock_seconds() + answering_seconds;
        for (size_t i = 0; i < count; i++) {
            char *line = hosts->lines[first + i];
            if (probes[i].mpirun && process_end(probes[i].mpirun, end - clock_seconds()) == 0) {
                hosts->lines[kept++] = line;
            } else {
                log_line("warning: lightfarm cannot be started on %.*s", (int)strcspn(line, blanks), line);
                free(line);
            }
            close(probes[i].file);
        }
    }
    hosts->count = kept;
}
