#include "coordinator/archive/archive.h"

#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "coordinator/archive/parts.h"

struct draft {
    const char *path;
    const struct archive_contents *contents;
    const struct progress *progress;
    char *draft_path;
    struct store *store;
    struct summary summary;
    struct error error;
};

struct draft *draft_begin(const char *path, const struct archive_contents *contents, const struct progress *progress)
{
    struct draft *draft = allocate(1, sizeof *draft);
    *draft =
        (struct draft){.path = path, .contents = contents, .progress = progress, .draft_path = file_draft_path(path)};
    draft->summary = summary_of(contents, progress);
    file_prepare_draft(draft->draft_path, path);
    draft->store = store_create(draft->draft_path, path, &draft->error);
    inputs_write(draft->store, &contents->imported);
    atlas_write(draft->store, contents->imported.model, contents->unwrapped);
    sides_write(draft->store, contents->sides, &contents->imported.model->backdrops);
    results_write(draft->store, contents, progress);
    store_flush(draft->store);
    return draft;
}

bool draft_end(struct draft *draft, const struct lightmaps *lightmaps, struct error *error)
{
    struct summary *summary = &draft->summary;
    if (lightmaps) {
        snprintf(summary->denoiser, sizeof summary->denoiser, "%s", denoiser_names[lightmaps->denoiser]);
        images_write(draft->store, lightmaps);
        store_flush(draft->store); /* now, so that the seconds include it */
    }
    summary_set_seconds(summary, draft->contents->timing);
    header_write(draft->store, summary, draft->contents->warnings, draft->progress);
    bool written = store_close(draft->store);
    if (!written)
        *error = draft->error;
    return written;
}

bool draft_commit(const struct draft *draft, struct error *error)
{
    return file_commit(draft->draft_path, draft->path, error);
}

void draft_destroy(struct draft *draft)
{
    unlink(draft->draft_path);
    free(draft->draft_path);
    free(draft);
}

bool archive_summarise(const char *path, struct summary *summary, struct error *error)
{
    struct store *store = store_open(path, error);
    header_read(store, summary);
    return store_close(store);
}

bool archive_verify(const char *path, struct error *error)
{
    struct store *store = store_open(path, error);
    store_verify(store);
    return store_close(store);
}

struct archive *archive_open(const char *path, const struct identity *expected, struct error *error)
{
    struct archive *archive = allocate(1, sizeof *archive);
    archive->store = store_open(path, error);
    header_read(archive->store, &archive->summary);
    if (expected && !identity_equal(expected, &archive->summary.identity))
        store_refuse(archive->store, "was replaced by another archive while the scene was read; run the command again");
    return archive;
}

bool archive_is_sound(const struct archive *archive)
{
    return store_sound(archive->store);
}

const struct summary *archive_summary(const struct archive *archive)
{
    return &archive->summary;
}

bool archive_close(struct archive *archive)
{
    bool sound = store_close(archive->store);
    summary_free(&archive->summary);
    free(archive);
    return sound;
}
