#include "coordinator/export/outbox.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/signals.h"

static bool is_file(const struct stat *file, const char *path)
{
    struct stat other;
    return path && stat(path, &other) == 0 && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static bool is_input(const struct outbox *outbox, const struct stat *file)
{
    const struct job *job = outbox->bake->job;
    bool input = is_file(file, outbox->archive) || is_file(file, job->path) || is_file(file, job->scene_path);
    for (size_t i = 0; i < job->file_count && !input; i++)
        input = is_file(file, job->files[i]);
    const struct document *document = outbox->bake->document;
    for (size_t i = 0; i < document->source_count && !input; i++)
        input = is_file(file, document->sources[i]);
    return input;
}

static bool may_write(const struct outbox *outbox, const char *path, struct error *error)
{
    struct stat file;
    if (stat(path, &file) != 0)
        return true;
    if (!S_ISREG(file.st_mode))
        return fail(error, "%s: is there already, and is no regular file; give another -o", path);
    if (is_input(outbox, &file))
        return fail(error, "%s: is an input of this bake, and is never overwritten; give another -o", path);
    return true;
}

bool outbox_write(struct outbox *outbox, const char *name, const void *data, size_t size, struct error *error)
{
    char *path = outbox->folder ? text_format("%s/%s", outbox->folder, name) : text_format("%s", name);
    char *folder = path_beside(path, "."), *draft = file_draft_path(path);
    APPEND(outbox->files, outbox->file_count, (struct outgoing){draft, path});
    signals_catch();
    if (!outbox->folder)
        file_remove_drafts(path, false);
    bool written = may_write(outbox, path, error) && folder_make(folder, error)
                   && file_write_draft(draft, path, data, size, error);
    free(folder);
    return written && (!signals_received() || fail_system(error, "stopped by a signal; nothing was written"));
}

/* No system call renames several files at once. The old ones go first, so that a kill between two calls cannot leave
 * old and new files together; and the last file, which is the manifest, is there only when all are. */
bool outbox_send(struct outbox *outbox, struct error *error)
{
    for (size_t i = outbox->file_count; outbox->file_count > 1 && i-- > 0;)
        unlink(outbox->files[i].path);
    for (size_t i = 0; i < outbox->file_count; i++)
        if (!file_rename_draft(outbox->files[i].draft, outbox->files[i].path, error))
            return false;
    file_flush_name(outbox->files->path);
    return true;
}

void outbox_free(struct outbox *outbox)
{
    for (size_t i = 0; i < outbox->file_count; i++) {
        unlink(outbox->files[i].draft);
        free(outbox->files[i].draft);
        free(outbox->files[i].path);
    }
    free(outbox->files);
}
