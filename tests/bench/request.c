#include "tests/bench/request.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/process.h"
#include "coordinator/archive/archive.h"

void request_add(struct request *request, const char *const *words)
{
    for (; *words; words++)
        if (strncmp(*words, "--", 2) == 0)
            APPEND(request->flags, request->flag_count, *words);
        else if (strchr(*words, '='))
            APPEND(request->overrides, request->override_count, *words);
        else
            APPEND(request->jobs, request->job_count, *words);
}

bool request_read(struct request *request, int count, const char *const *words)
{
    if (count > 3) {
        *request = (struct request){.program = words[1], .device = words[2]};
        request_add(request, words + 3);
    }
    return request->job_count > 0;
}

void request_direct_light(struct request *request)
{
    request_add(request, (const char *[]){"bounces=0", "environment={color: 0}", "shadows=exact", "layers=[]",
                                          "probes=null", "denoise=off", NULL});
}

struct job_source request_source(const struct request *request, size_t job)
{
    return (struct job_source){request->jobs[job], request->overrides, request->override_count};
}

void request_print_name(const struct request *request, size_t job)
{
    const char *name = basename(request->jobs[job]);
    printf("| %.*s |", (int)strcspn(name, "."), name);
}

bool request_scratch(struct request *request, const char *name, struct error *error)
{
    if (request->scratch) {
        remove(request->scratch);
        return true;
    }
    const char *temporary = getenv("TMPDIR");
    char *folder = text_format("%s/lightfarm-bench-XXXXXX", temporary ? temporary : "/tmp");
    bool made = mkdtemp(folder) || fail_system(error, "cannot make %s: %s", folder, strerror(errno));
    request->scratch = made ? text_format("%s/%s", folder, name) : NULL;
    free(folder);
    return made;
}

bool request_bake(struct request *request, size_t job, struct summary *summary, struct error *error)
{
    *summary = (struct summary){0};
    if (!request_scratch(request, "bake.h5", error))
        return false;
    const char *start[] = {request->program, "bake",     request->jobs[job], "-o",
                           request->scratch, "--device", request->device};
    const char **words =
        allocate(COUNT_OF(start) + 2 * request->override_count + request->flag_count + 1, sizeof *words);
    const char **next = mempcpy(words, start, sizeof start);
    for (size_t i = 0; i < request->override_count; i++) {
        *next++ = "--set";
        *next++ = request->overrides[i];
    }
    for (size_t i = 0; i < request->flag_count; i++)
        *next++ = request->flags[i];
    pid_t process;
    bool baked = process_start(words, STDERR_FILENO, &process, error)
                 && (process_end(process, INFINITY) == 0 || fail_system(error, "%s was not baked", request->jobs[job]));
    free(words);
    return baked && archive_summarise(request->scratch, summary, error);
}

void request_free(struct request *request)
{
    if (request->scratch) {
        remove(request->scratch);
        *strrchr(request->scratch, '/') = '\0';
        remove(request->scratch);
    }
    free(request->scratch);
    free(request->jobs);
    free(request->overrides);
    free(request->flags);
    *request = (struct request){0};
}
