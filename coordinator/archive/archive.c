#include "coordinator/archive/archive.h"

#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "common/file.h"
#include "common/parallel.h"
#include "common/stage_clock.h"
#include "coordinator/archive/parts.h"

struct archive_writer {
    const char *path;
    const struct archive_contents *contents;
    const struct progress *progress;
    size_t texels_done, pages_done; /* by archive_writer_add_early_pages */
    char *temp_path;
    struct h5_file *h5; /* NULL once it is closed */
    struct summary summary;
    struct error error;
};

/* A second writer of one archive takes the temporary name of the first one's file. */
static char *unused_temp_path(const char *path)
{
    char *first = file_temp_path(path);
    if (access(first, F_OK) != 0)
        return first;
    char *second = file_temp_path(first);
    free(first);
    return second;
}

struct archive_writer *archive_writer_begin(const char *path, const struct archive_contents *contents,
                                            const atomic_bool *cancelled)
{
    stage_clock_start(TIMED_SAVE);
    struct archive_writer *writer = allocate(1, sizeof *writer);
    *writer = (struct archive_writer){.path = path, .contents = contents, .temp_path = unused_temp_path(path)};
    file_create_temp(writer->temp_path, path);
    writer->h5 = h5_create(writer->temp_path, path, cancelled, &writer->error);
    inputs_write(writer->h5, &contents->imported);
    atlas_write(writer->h5, contents->imported.model, contents->unwrapped);
    sides_write(writer->h5, contents->sides, &contents->imported.model->backdrops);
    survey_write(writer->h5, contents);
    for (size_t part = 0; part < contents->parts->count; part++) {
        enter_part(writer->h5, contents->imported.job, part);
        if (contents->parts->items[part].halvings)
            reach_write(writer->h5, &contents->parts->items[part]);
        h5_enter_group(writer->h5, "/pilot");
        guide_write(writer->h5, &contents->guides[part]);
    }
    leave_part(writer->h5);
    stage_clock_stop(TIMED_SAVE);
    return writer;
}

bool archive_writer_is_ok(const struct archive_writer *writer)
{
    return h5_is_ok(writer->h5) && access(writer->temp_path, F_OK) == 0;
}

void archive_writer_add_early_pages(struct archive_writer *writer, const struct sums *sums,
                                    const struct lightmap *pages, size_t count)
{
    assert(!writer->progress && count && !bake_parts_are_groups(writer->contents->parts));
    stage_clock_start(TIMED_SAVE);
    struct texel_range last =
        layout_texels_in_rows(&writer->contents->unwrapped->layout, count - 1, 0, (int)pages[count - 1].height);
    final_texels_write(writer->h5, sums, (struct h5_step){writer->texels_done, last.first + last.count});
    writer->texels_done = last.first + last.count;
    for (; writer->pages_done < count; writer->pages_done++)
        final_images_write(writer->h5, writer->pages_done, &pages[writer->pages_done]);
    stage_clock_stop(TIMED_SAVE);
}

static void *summarise(void *context)
{
    struct archive_writer *writer = context;
    writer->summary = summary_of(writer->contents, writer->progress);
    return NULL;
}

void archive_writer_add_sums(struct archive_writer *writer, const struct progress *progress)
{
    assert(!writer->progress);
    stage_clock_start(TIMED_SAVE);
    writer->progress = progress;
    struct async_task summarising = h5_is_ok(writer->h5) ? async_start(summarise, writer) : (struct async_task){0};
    progress_write(writer->h5, writer->contents, progress, writer->texels_done);
    async_wait(&summarising);
    stage_clock_stop(TIMED_SAVE);
}

bool archive_writer_end(struct archive_writer *writer, const struct lightmaps *lightmaps, struct error *error)
{
    assert(writer->progress && (lightmaps || !writer->pages_done));
    assert(!lightmaps || lightmaps->page_count == writer->contents->unwrapped->atlas.page_count);
    stage_clock_start(TIMED_SAVE);
    struct summary *summary = &writer->summary;
    if (lightmaps) {
        snprintf(summary->denoiser, sizeof summary->denoiser, "%s", denoiser_names[lightmaps->denoiser]);
        images_write(writer->h5, lightmaps, writer->pages_done);
        group_images_write(writer->h5, writer->contents->imported.job, lightmaps);
        h5_flush(writer->h5); /* flushed now, so that the recorded time includes it */
    }
    summary_set_seconds(summary, writer->contents->timing);
    header_write(writer->h5, summary, writer->contents->warnings, writer->progress, writer->contents->parts->count);
    bool written = h5_close(writer->h5);
    writer->h5 = NULL;
    stage_clock_stop(TIMED_SAVE);
    if (!written)
        *error = writer->error;
    return written;
}

struct archive_writer *archive_writer_copy(const char *path, const struct summary *summary, const struct timing *timing)
{
    stage_clock_start(TIMED_SAVE);
    struct archive_writer *writer = allocate(1, sizeof *writer);
    *writer = (struct archive_writer){.path = path, .temp_path = unused_temp_path(path)};
    bool written = file_copy_to_temp(writer->temp_path, path);
    if (written) {
        struct h5_file *h5 = h5_reopen(writer->temp_path, path, &writer->error);
        h5_flush(h5); /* as in archive_writer_end */
        header_write_idle_run(h5, *summary, timing);
        written = h5_close(h5);
    }
    stage_clock_stop(TIMED_SAVE);
    if (!written)
        archive_writer_destroy(writer);
    return written ? writer : NULL;
}

bool archive_writer_commit(const struct archive_writer *writer, struct error *error)
{
    return file_commit(writer->temp_path, writer->path, error);
}

void archive_writer_destroy(struct archive_writer *writer)
{
    if (!writer)
        return;
    if (writer->h5) {
        h5_fail(writer->h5, "is not wanted"); /* That spares it the flush. */
        h5_close(writer->h5);
    }
    unlink(writer->temp_path);
    free(writer->temp_path);
    free(writer);
}

bool archive_summarise(const char *path, struct summary *summary, struct error *error)
{
    struct h5_file *h5 = h5_open(path, error);
    header_read(h5, summary);
    return h5_close(h5);
}

bool archive_verify(const char *path, struct error *error)
{
    struct h5_file *h5 = h5_open(path, error);
    h5_verify(h5);
    return h5_close(h5);
}

struct archive *archive_open(const char *path, const struct identity *expected, struct error *error)
{
    struct archive *archive = allocate(1, sizeof *archive);
    archive->h5 = h5_open(path, error);
    header_read(archive->h5, &archive->summary);
    if (expected && !identity_equal(expected, &archive->summary.identity))
        h5_fail(archive->h5, "was replaced by another archive while the scene was read; run the command again");
    return archive;
}

bool archive_is_ok(const struct archive *archive)
{
    return h5_is_ok(archive->h5);
}

const struct summary *archive_summary(const struct archive *archive)
{
    return &archive->summary;
}

bool archive_close(struct archive *archive)
{
    bool sound = h5_close(archive->h5);
    summary_free(&archive->summary);
    free(archive);
    return sound;
}
