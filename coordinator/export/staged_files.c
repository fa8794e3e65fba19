#include "coordinator/export/staged_files.h"

#include <assert.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/signals.h"

static bool is_file(const struct stat *file, const char *path)
{
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_input(const struct staged_files *staged, const struct stat *file)
{
    const struct job *job = staged->baked->job;
    bool input = is_file(file, staged->archive) || is_file(file, job->path) || is_file(file, job->scene_path);
    for (size_t i = 0; i < job->file_count && !input; i++)
        input = is_file(file, job->files[i]);
    const struct document *document = staged->baked->document;
    for (size_t i = 0; i < document->source_count && !input; i++)
        input = is_file(file, document->sources[i]);
    return input;
}

static bool may_write(const struct staged_files *staged, const char *path, struct error *error)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return true;
    if (!S_ISREG(file.st_mode))
        return fail(error, "%s: is there already, and is no regular file; give another -o", path);
    if (is_input(staged, &file))
        return fail(error, "%s: is an input of this bake, and is never overwritten; give another -o", path);
    return true;
}

bool staged_files_write(struct staged_files *staged, const char *name, const void *data, size_t size,
                        struct error *error)
{
    char *path = staged->folder
                     ? text_format("%s/%s%s", staged->folder, staged->subfolder ? staged->subfolder : "", name)
                     : text_format("%s", name);
    char *folder = path_beside(path, "."), *temp = file_temp_path(path);
    pthread_mutex_lock(&staged->lock);
    APPEND(staged->files, staged->file_count, (struct staged_file){temp, path});
    pthread_mutex_unlock(&staged->lock);
    signals_catch();
    if (!staged->folder || staged->subfolder)
        file_remove_temps(path, false);
    bool written =
        may_write(staged, path, error) && folder_make(folder, error) && file_write_temp(temp, path, data, size, error);
    free(folder);
    return written && (!signals_received() || fail_system(error, "stopped by a signal; nothing was written"));
}

/* Nine digits are enough to read a float back exactly. */
bool staged_files_write_json(struct staged_files *staged, const char *name, json_t *value, size_t indent,
                             struct error *error)
{
    char *text = json_dumps(value, JSON_INDENT(indent) | JSON_REAL_PRECISION(9)), *line = text_format("%s\n", text);
    bool written = staged_files_write(staged, name, line, strlen(line), error);
    free(line);
    free(text);
    json_decref(value);
    return written;
}

/* No system call renames several files at once. The old files are removed first, so that a kill cannot leave old and
 * new ones together. The manifest is renamed last, so it exists only when all the others do. */
bool staged_files_commit(struct staged_files *staged, struct error *error)
{
    assert(staged->file_count > 0);
    for (size_t i = staged->file_count; staged->file_count > 1 && i-- > 0;)
        unlink(staged->files[i].path);
    for (size_t i = 0; i < staged->file_count; i++)
        if (!file_rename_temp(staged->files[i].temp, staged->files[i].path, error))
            return false;
    file_sync_folder(staged->files->path);
    return true;
}

void staged_files_free(struct staged_files *staged)
{
    for (size_t i = 0; i < staged->file_count; i++) {
        unlink(staged->files[i].temp);
        free(staged->files[i].temp);
        free(staged->files[i].path);
    }
    free(staged->files);
}
