#include "coordinator/bake/checkpointer.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/parallel.h"
#include "common/timeline.h"
#include "common/version.h"
#include "coordinator/archive/archive.h"
#include "coordinator/import/identity.h"
#include "coordinator/pipeline/memory_estimate.h"

/* Finishing waits for the checkpoint if, at a modest disk speed, that should take at most this many seconds plus
 * this share of the run so far. */
static const double unnoticed_seconds = 0.05, unnoticed_share = 0.01, written_bytes_per_second = 700e6;

/* Inode numbers are left out, since not every network file system keeps them. */
static struct file_stamp stamp_of(const char *path)
{
    struct stat status = {0};
    lstat(path, &status);
    return (struct file_stamp){status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

static bool has_stamp(const char *path, struct file_stamp known)
{
    struct file_stamp now = stamp_of(path);
    return memcmp(&now, &known, sizeof now) == 0;
}

bool checkpointer_open(struct checkpointer *checkpointer, const char *path, bool overwrite, bool updates,
                       struct error *error)
{
    assert(!checkpointer->lock.path);
    checkpointer->writers_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!archive_lock_acquire(&checkpointer->lock, path, error))
        return false;
    path = checkpointer->lock.path;
    checkpointer->stamp = stamp_of(path);
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return true;
    checkpointer->is_verified = overwrite || !updates;
    if (!archive_summarise(path, &checkpointer->found, error)
        || (checkpointer->is_verified && !archive_verify(path, error)))
        return fail(error, "%s. It is left as it is; -o names another archive", error->message);
    checkpointer->archive_exists = true;
    checkpointer->preserve = !overwrite;
    checkpointer->identity = checkpointer->found.identity;
    checkpointer->saved_version = checkpointer->found.paths;
    return true;
}

void checkpointer_close(struct checkpointer *checkpointer)
{
    async_wait(&checkpointer->writing_ahead);
    archive_writer_destroy(checkpointer->next_writer);
    archive_writer_destroy(checkpointer->final_writer);
    free(checkpointer->early_pages);
    summary_free(&checkpointer->found);
    archive_lock_release(&checkpointer->lock);
    free(checkpointer->last_finished_path);
    *checkpointer = (struct checkpointer){0};
}

void checkpointer_refresh(struct checkpointer *checkpointer)
{
    if (!has_stamp(checkpointer->lock.path, checkpointer->stamp))
        checkpointer->archive_exists = checkpointer->preserve = checkpointer->finished = false;
}

static bool checkpointer_holds(const struct checkpointer *checkpointer, const struct identity *identity)
{
    return checkpointer->archive_exists && identity_equal(&checkpointer->identity, identity);
}

void checkpointer_supersede(struct checkpointer *checkpointer)
{
    checkpointer->preserve = checkpointer->finished = false;
}

void checkpointer_announce(const struct checkpointer *checkpointer, const struct identity *identity,
                           const struct job *job)
{
    if (!checkpointer->archive_exists || checkpointer_holds(checkpointer, identity))
        return;
    const struct summary *found = &checkpointer->found;
    char *changes = identity_changes(&found->identity, found->job_tree, identity, job->tree);
    log_line("%s holds another bake (changed: %s); it will be %s", checkpointer->lock.path, changes,
             checkpointer->preserve ? "set aside" : "overwritten");
    if (strcmp(found->lightfarm_version, LIGHTFARM_VERSION) != 0)
        log_line("it was made by Lightfarm %s, which may have read the same files otherwise", found->lightfarm_version);
    free(changes);
}

/* The build is compared, and not only the release, since any change to the source may finish lightmaps otherwise. */
static bool holds_finished(const struct checkpointer *checkpointer, const struct imported_scene *imported,
                           const struct identity *identity)
{
    const struct summary *found = &checkpointer->found;
    if (!checkpointer_holds(checkpointer, identity) || !found->complete || !*found->denoiser
        || strcmp(found->build, build_name) != 0)
        return false;
    struct error error;
    struct archive *archive = archive_open(checkpointer->lock.path, identity, &error);
    bool same = archive_has_inputs(archive, imported);
    return archive_close(archive) && same
           && (checkpointer->is_verified || archive_verify(checkpointer->lock.path, &error));
}

bool checkpointer_keep_finished(struct checkpointer *checkpointer, const struct imported_scene *imported,
                                const struct identity *identity, double start)
{
    if (!holds_finished(checkpointer, imported, identity))
        return false;
    const char *path = checkpointer->lock.path;
    double now = clock_seconds();
    struct archive_writer *writer = archive_writer_copy(path, &checkpointer->found, &(struct timing){start, now, now});
    bool kept = writer && has_stamp(path, checkpointer->stamp) && archive_writer_commit(writer, &(struct error){0});
    archive_writer_destroy(writer);
    return kept;
}

static bool set_aside(struct checkpointer *checkpointer, const char *what, struct error *error)
{
    char *name = archive_set_aside(&checkpointer->lock, NULL, error);
    if (!name)
        return false;
    log_line("%s is now %s", what, name);
    free(name);
    return true;
}

/* Each finished bake of a run replaces the previous one in a single file, so that a long session does not fill the
 * disk. */
static bool keep_as_last_finished(struct checkpointer *checkpointer, struct error *error)
{
    char *old_name = checkpointer->last_finished_path;
    bool reusable = old_name && has_stamp(old_name, checkpointer->last_finished_stamp);
    char *name = archive_set_aside(&checkpointer->lock, reusable ? old_name : NULL, error);
    if (!name)
        return false;
    if (!reusable)
        log_line("the last finished bake before an edit is kept as %s", name);
    free(old_name);
    checkpointer->last_finished_path = name;
    checkpointer->last_finished_stamp = checkpointer->stamp;
    return true;
}

/* Moves the file at the archive's path out of the way, unless this bake may overwrite it. */
static bool clear_archive_path(struct checkpointer *checkpointer, const struct identity *identity, struct error *error)
{
    const char *path = checkpointer->lock.path;
    checkpointer_refresh(checkpointer);
    if (checkpointer_holds(checkpointer, identity))
        return true;
    bool cleared = true;
    if (checkpointer->preserve)
        cleared = set_aside(checkpointer, "the earlier bake", error);
    else if (checkpointer->finished)
        cleared = keep_as_last_finished(checkpointer, error);
    else if (!has_stamp(path, checkpointer->stamp) && !has_stamp(path, (struct file_stamp){0}))
        cleared = set_aside(checkpointer, "warning: another program wrote to the archive's path; its file", error);
    checkpointer_refresh(checkpointer);
    return cleared;
}

static bool commit(struct checkpointer *checkpointer, struct archive_writer *writer,
                   const struct archive_contents *contents, const struct progress *progress,
                   const struct lightmaps *lightmaps, struct error *error)
{
    assert(checkpointer->lock.lock_path);
    bool committed = archive_writer_end(writer, lightmaps, error)
                     && clear_archive_path(checkpointer, &contents->identity, error)
                     && archive_writer_commit(writer, error);
    archive_writer_destroy(writer);
    if (!committed)
        return false;
    checkpointer->stamp = stamp_of(checkpointer->lock.path);
    checkpointer->archive_exists = true;
    checkpointer->finished |= bake_is_complete(contents->parts, progress);
    checkpointer->identity = contents->identity;
    checkpointer->saved_version = bake_version(contents->parts, progress);
    return true;
}

static void *begin_next_archive(void *context)
{
    struct checkpointer *checkpointer = context;
    double start = clock_seconds();
    checkpointer->next_writer = archive_writer_begin(checkpointer->lock.path, checkpointer->next_contents, NULL);
    TIMELINE_NOTE(EVENT_DONE, LANE_SAVE, clock_seconds() - start);
    return NULL;
}

void checkpointer_write_ahead(struct checkpointer *checkpointer, const struct archive_contents *contents)
{
    pthread_mutex_lock(&checkpointer->writers_lock);
    if (!checkpointer->writing_ahead.running && !checkpointer->next_writer) {
        checkpointer->next_contents = contents;
        TIMELINE_NOTE(EVENT_FORK, LANE_SAVE);
        checkpointer->writing_ahead = async_start(begin_next_archive, checkpointer);
    }
    pthread_mutex_unlock(&checkpointer->writers_lock);
}

static void *write_early_pages(void *context)
{
    const struct checkpointer *checkpointer = context;
    archive_writer_add_early_pages(checkpointer->final_writer, &checkpointer->early_sums, checkpointer->early_pages,
                                   checkpointer->early_page_count);
    return NULL;
}

/* Finishing does not wait for a checkpoint, since the next call makes up for this one. */
static void take_early_pages(void *context, const struct sums *sums, const struct lightmap *pages, size_t count)
{
    struct checkpointer *checkpointer = context;
    if (pthread_mutex_trylock(&checkpointer->writers_lock) != 0)
        return;
    async_wait(&checkpointer->writing_ahead);
    if (!checkpointer->final_writer) {
        checkpointer->final_writer = checkpointer->next_writer;
        checkpointer->next_writer = NULL;
    }
    if (checkpointer->final_writer) {
        free(checkpointer->early_pages);
        checkpointer->early_pages = duplicate(pages, count, sizeof *pages);
        checkpointer->early_page_count = count;
        checkpointer->early_sums = *sums;
        checkpointer->writing_ahead = async_start(write_early_pages, checkpointer);
    }
    pthread_mutex_unlock(&checkpointer->writers_lock);
}

struct page_listener checkpointer_page_listener(struct checkpointer *checkpointer)
{
    return (struct page_listener){take_early_pages, checkpointer};
}

/* Takes the writer that was begun ahead, if there is one, and returns one that lacks only the lightmaps. One that has
 * failed is not used, since a disk that was full then may have room now. */
static struct archive_writer *write_sums(struct checkpointer *checkpointer, struct archive_writer **begun,
                                         const struct archive_contents *contents, const struct progress *progress,
                                         const atomic_bool *cancelled)
{
    async_wait(&checkpointer->writing_ahead);
    struct archive_writer *writer = *begun;
    *begun = NULL;
    assert(!writer || contents == checkpointer->next_contents);
    if (!writer || !archive_writer_is_ok(writer)) {
        archive_writer_destroy(writer);
        writer = archive_writer_begin(checkpointer->lock.path, contents, cancelled);
    }
    archive_writer_add_sums(writer, progress);
    return writer;
}

static bool save_checkpoint(struct checkpointer *checkpointer, const struct archive_contents *contents,
                            const struct progress *progress, const atomic_bool *cancelled, struct error *error)
{
    pthread_mutex_lock(&checkpointer->writers_lock);
    struct archive_writer *writer = write_sums(checkpointer, &checkpointer->next_writer, contents, progress, cancelled);
    bool saved = commit(checkpointer, writer, contents, progress, NULL, error);
    pthread_mutex_unlock(&checkpointer->writers_lock);
    return saved;
}

/* Returns whether there was one. */
static bool drop_final_writer(struct checkpointer *checkpointer)
{
    pthread_mutex_lock(&checkpointer->writers_lock);
    async_wait(&checkpointer->writing_ahead);
    bool existed = checkpointer->final_writer != NULL;
    archive_writer_destroy(checkpointer->final_writer);
    checkpointer->final_writer = NULL;
    pthread_mutex_unlock(&checkpointer->writers_lock);
    return existed;
}

/* The pages that were written early are given up if the save fails, since the sums may need their room on the disk. */
bool checkpointer_save(struct checkpointer *checkpointer, const struct archive_contents *contents,
                       const struct progress *progress, struct error *error)
{
    return save_checkpoint(checkpointer, contents, progress, NULL, error)
           || (drop_final_writer(checkpointer) && save_checkpoint(checkpointer, contents, progress, NULL, error));
}

bool checkpointer_is_behind(const struct checkpointer *checkpointer, const struct archive_contents *contents,
                            const struct progress *progress)
{
    return bake_version(contents->parts, progress)
           != (checkpointer_holds(checkpointer, &contents->identity) ? checkpointer->saved_version : 0);
}

bool checkpointer_save_before_edit(struct checkpointer *checkpointer, const struct archive_contents *contents,
                                   const struct progress *progress, struct error *error)
{
    const struct identity *identity = &contents->identity;
    bool is_kept =
        bake_is_complete(contents->parts, progress)
        || ((checkpointer->preserve || checkpointer->finished) && checkpointer_holds(checkpointer, identity));
    return !is_kept || !checkpointer_is_behind(checkpointer, contents, progress)
           || checkpointer_save(checkpointer, contents, progress, error);
}

/* A bake needs most memory in finishing, so that is where it is most likely to be killed. A stopped bake may also be
 * killed soon by its time limit. Waiting for the checkpoint slows only a quick bake with a large archive, as on a
 * GPU, which skips the wait if memory is plentiful. */
static bool should_save_sums_first(const struct archive_contents *contents, const struct progress *progress)
{
    struct memory_estimate estimate = memory_estimate_of(contents);
    double run_seconds = clock_seconds() - contents->timing->start;
    return !bake_is_complete(contents->parts, progress) || !memory_is_plentiful(contents)
           || estimate.archive / written_bytes_per_second <= unnoticed_seconds + unnoticed_share * run_seconds;
}

static bool lacks_sums(const struct final_save *save)
{
    return checkpointer_is_behind(save->checkpointer, save->contents, save->progress);
}

/* The final archive comes first, so that it never waits for the checkpoint, which is given up once the lightmaps are
 * there. It is not begun if most pages were finished early: the rest would be done first, and it would only keep the
 * disk busy. An error from the checkpoint is dropped, since only the final archive's matters. */
static void *write_while_finishing(void *context)
{
    struct final_save *save = context;
    struct checkpointer *checkpointer = save->checkpointer;
    save->sums_are_saved = !lacks_sums(save);
    async_wait(&checkpointer->writing_ahead);
    double start = clock_seconds();
    struct archive_writer **begun =
        checkpointer->final_writer ? &checkpointer->final_writer : &checkpointer->next_writer;
    save->writer = write_sums(checkpointer, begun, save->contents, save->progress, NULL);
    TIMELINE_NOTE(EVENT_DONE, LANE_SAVE, clock_seconds() - start);
    bool ends_soon = 2 * checkpointer->early_page_count > save->contents->unwrapped->layout.page_count;
    if (lacks_sums(save) && !save->finishing_has_ended && !ends_soon)
        save_checkpoint(checkpointer, save->contents, save->progress, &save->finishing_has_ended, &(struct error){0});
    save->sums_are_saved = !lacks_sums(save);
    return NULL;
}

bool checkpointer_begin_final_save(struct checkpointer *checkpointer, const struct archive_contents *contents,
                                   const struct progress *progress, struct final_save *save, struct error *error)
{
    checkpointer_refresh(checkpointer);
    if (checkpointer_is_behind(checkpointer, contents, progress) && should_save_sums_first(contents, progress)
        && !checkpointer_save(checkpointer, contents, progress, error))
        return false;
    *save = (struct final_save){checkpointer, contents, progress, .writer = NULL};
    TIMELINE_NOTE(EVENT_FORK, LANE_SAVE);
    save->thread = async_start(write_while_finishing, save);
    return true;
}

void checkpointer_abandon(const struct checkpointer *checkpointer)
{
    file_remove_temps(checkpointer->lock.path, false);
    unlink(checkpointer->lock.lock_path);
}

/* A disk that has no room for the lightmaps may still have room for the sums. */
bool checkpointer_end_final_save(struct final_save *save, const struct lightmaps *lightmaps, struct error *error)
{
    save->finishing_has_ended = true;
    timeline_await(LANE_SAVE, &save->thread);
    if (commit(save->checkpointer, save->writer, save->contents, save->progress, lightmaps, error))
        return true;
    if (lacks_sums(save))
        checkpointer_save(save->checkpointer, save->contents, save->progress, &(struct error){0});
    return false;
}
