#include "coordinator/job/blend_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "common/clock.h"
#include "common/embed.h"
#include "common/file.h"
#include "common/log.h"
#include "common/process.h"
#include "common/signals.h"

#define PACKAGE "lightfarm_blender"
#define ENTRY "blender_job.py"
#define MODULES(DO) \
    DO(custom)      \
    DO(gltf)        \
    DO(job) DO(lamps) DO(linking) DO(materials) DO(nodes) DO(report) DO(snapshot) DO(studio) DO(textures) DO(world)

#define EMBED_MODULE(name) EMBED(blender_##name, "jobs/" PACKAGE "/" #name ".py");
MODULES(EMBED_MODULE)
EMBED(blender_entry, "jobs/" ENTRY);

/* Each of these is in the conversion's folder. */
struct conversion {
    char *job, *entry, *log;
};

static bool write_scripts(const struct conversion *conversion, struct error *error)
{
#define MODULE_FILE(name) {PACKAGE "/" #name ".py", blender_##name},
    const struct {
        const char *name, *text;
    } files[] = {{ENTRY, blender_entry}, MODULES(MODULE_FILE)};
    bool written = true;
    for (size_t i = 0; written && i < COUNT_OF(files); i++) {
        char *path = path_beside(conversion->entry, files[i].name);
        written = file_write(path, files[i].text, strlen(files[i].text), error);
        free(path);
    }
    return written;
}

/* A conversion can take minutes, and a bake has blocked its stop signals. SIGUSR1 lets a bake finish preparing. */
static bool await_blender(pid_t blender, int *status, struct error *error)
{
    for (; !process_has_ended(blender, status); sleep_seconds(0.01))
        if (signals_received() && signals_received() != SIGUSR1) {
            process_end(blender, 0);
            error_set(error, (enum fault)STATUS_STOPPED, "stopped while Blender was reading the file");
            return false;
        }
    return true;
}

static bool run_blender(const char *file, const char *folder, const struct conversion *conversion, int log,
                        struct error *error)
{
    const char *const words[] = {"blender",
                                 "--background",
                                 "--factory-startup",
                                 "--disable-autoexec",
                                 "--python-exit-code",
                                 "1",
                                 file,
                                 "--python",
                                 conversion->entry,
                                 "--",
                                 "--absolute-paths",
                                 folder,
                                 NULL};
    pid_t blender;
    int status;
    log_line("Reading %s with Blender", basename(file));
    if (!process_start(words, log, &blender, error) || !await_blender(blender, &status, error))
        return false;
    return (status == 0 && access(conversion->job, F_OK) == 0)
           || fail(error,
                   "%s: Blender could not convert it, and ended with status %d; its output is in %s. A file may need "
                   "a Blender as new as the one that saved it",
                   file, status, conversion->log);
}

/* The log is locked, so that two commands convert one file in turn. */
static bool convert_in(const char *file, const char *folder, const struct conversion *conversion, json_t **tree,
                       struct error *error)
{
    int log = open(conversion->log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (log < 0)
        return fail_system(error, "cannot write %s: %s", conversion->log, strerror(errno));
    flock(log, LOCK_EX);
    unlink(conversion->job);
    json_error_t fault;
    bool converted =
        (ftruncate(log, 0) == 0 || fail_system(error, "cannot write %s: %s", conversion->log, strerror(errno)))
        && write_scripts(conversion, error) && run_blender(file, folder, conversion, log, error)
        && ((*tree = json_load_file(conversion->job, 0, &fault)) || fail(error, "%s: %s", conversion->job, fault.text));
    close(log);
    return converted;
}

/* The folder holds a copy of the scene, so only its owner may enter it. */
static bool make_folder(const char *folder, struct error *error)
{
    char *package = text_format("%s/" PACKAGE, folder);
    bool made = folder_make(package, error)
                && (chmod(folder, 0700) == 0 || fail_system(error, "cannot protect %s: %s", folder, strerror(errno)));
    free(package);
    return made;
}

static bool convert(const char *file, json_t **tree, struct error *error)
{
    char *name = text_format("blender/%016llx", (unsigned long long)XXH3_64bits(file, strlen(file)));
    char *folder = path_in_cache(name);
    free(name);
    if (!folder)
        return fail(error, "%s: is converted in the user's cache, so set HOME or XDG_CACHE_HOME", file);
    struct conversion conversion = {text_format("%s/job.yaml", folder), text_format("%s/" ENTRY, folder),
                                    text_format("%s/blender.log", folder)};
    bool converted = make_folder(folder, error) && convert_in(file, folder, &conversion, tree, error);
    free(conversion.job);
    free(conversion.entry);
    free(conversion.log);
    free(folder);
    return converted;
}

/* Blender finds the file's textures from the path that it is given, so links in that stay as they are. */
bool blend_file_convert(const char *path, json_t **tree, struct error *error)
{
    if (access(path, R_OK) != 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    char *file = path_absolute(path);
    bool converted = convert(file, tree, error);
    free(file);
    return converted;
}
