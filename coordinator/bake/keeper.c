#include "coordinator/bake/keeper.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/parallel.h"
#include "common/version.h"
#include "coordinator/archive/archive.h"
#include "coordinator/import/identity.h"
#include "coordinator/pipeline/needs.h"

/* Finishing waits for the sums to be saved if that should take no longer than so many seconds plus this share of the
 * run so far, at a modest speed of writing. */
static const double unnoticed_seconds = 0.05, unnoticed_share = 0.05, written_bytes_per_second = 700e6;

/* Times the estimated need. Other programs use memory too, and a limit may count address space. */
static const double plentiful_memory = 8;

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

bool keeper_open(struct keeper *keeper, const char *path, bool overwrite, struct error *error)
{
    if (!claim_take(&keeper->claim, path, error))
        return false;
    path = keeper->claim.path;
    keeper->stamp = stamp_of(path);
    if (access(path, F_OK) != 0 && errno == ENOENT)
        return true;
    if (!archive_summarise(path, &keeper->found, error) || !archive_verify(path, error))
        return fail(error, "%s. It is left as it is; -o names another archive", error->message);
    keeper->occupied = true;
    keeper->precious = !overwrite;
    keeper->identity = keeper->found.identity;
    keeper->saved_paths = keeper->found.paths;
    return true;
}

void keeper_close(struct keeper *keeper)
{
    summary_free(&keeper->found);
    claim_release(&keeper->claim);
    free(keeper->last_finished_path);
    *keeper = (struct keeper){0};
}

void keeper_refresh(struct keeper *keeper)
{
    if (!has_stamp(keeper->claim.path, keeper->stamp))
        keeper->occupied = keeper->precious = keeper->finished = false;
}

static bool keeper_holds(const struct keeper *keeper, const struct identity *identity)
{
    return keeper->occupied && identity_equal(&keeper->identity, identity);
}

void keeper_announce(const struct keeper *keeper, const struct identity *identity, const struct job *job)
{
    if (!keeper->occupied || keeper_holds(keeper, identity))
        return;
    const struct summary *found = &keeper->found;
    char *changes = identity_changes(&found->identity, found->job_tree, identity, job->tree);
    log_line("%s holds another bake (changed: %s); it will be %s", keeper->claim.path, changes,
             keeper->precious ? "set aside" : "overwritten");
    if (strcmp(found->lightfarm_version, LIGHTFARM_VERSION) != 0)
        log_line("it was made by Lightfarm %s, which may have read the same files otherwise", found->lightfarm_version);
    free(changes);
}

static bool set_aside(struct keeper *keeper, const char *what, struct error *error)
{
    char *name = claim_set_aside(&keeper->claim, NULL, error);
    if (!name)
        return false;
    log_line("%s is now %s", what, name);
    free(name);
    return true;
}

/* The finished bakes of one run take turns in one file, so that a long session does not fill the disk. */
static bool keep_as_last_finished(struct keeper *keeper, struct error *error)
{
    char *old_name = keeper->last_finished_path;
    bool reusable = old_name && has_stamp(old_name, keeper->last_finished_stamp);
    char *name = claim_set_aside(&keeper->claim, reusable ? old_name : NULL, error);
    if (!name)
        return false;
    if (!reusable)
        log_line("the last finished bake before an edit is kept as %s", name);
    free(old_name);
    keeper->last_finished_path = name;
    keeper->last_finished_stamp = keeper->stamp;
    return true;
}

/* Moves what is at the path, unless the bake's next save may replace it. */
static bool make_way(struct keeper *keeper, const struct identity *identity, struct error *error)
{
    const char *path = keeper->claim.path;
    keeper_refresh(keeper);
    if (keeper_holds(keeper, identity))
        return true;
    bool cleared = true;
    if (keeper->precious)
        cleared = set_aside(keeper, "the earlier bake", error);
    else if (keeper->finished)
        cleared = keep_as_last_finished(keeper, error);
    else if (!has_stamp(path, keeper->stamp) && !has_stamp(path, (struct file_stamp){0}))
        cleared = set_aside(keeper, "warning: another program wrote to the archive's path; its file", error);
    keeper_refresh(keeper);
    return cleared;
}

static bool commit(struct keeper *keeper, struct draft *draft, const struct identity *identity,
                   const struct progress *progress, const struct lightmaps *lightmaps, struct error *error)
{
    bool committed =
        draft_end(draft, lightmaps, error) && make_way(keeper, identity, error) && draft_commit(draft, error);
    draft_destroy(draft);
    if (!committed)
        return false;
    keeper->stamp = stamp_of(keeper->claim.path);
    keeper->occupied = true;
    keeper->finished |= progress->complete;
    keeper->identity = *identity;
    keeper->saved_paths = progress->paths;
    return true;
}

bool keeper_checkpoint(struct keeper *keeper, const struct archive_contents *contents, const struct progress *progress,
                       struct error *error)
{
    return commit(keeper, draft_begin(keeper->claim.path, contents, progress), &contents->identity, progress, NULL,
                  error);
}

bool keeper_is_behind(const struct keeper *keeper, const struct identity *identity, const struct progress *progress)
{
    return progress->paths != (keeper_holds(keeper, identity) ? keeper->saved_paths : 0);
}

bool keeper_let_go(struct keeper *keeper, const struct archive_contents *contents, const struct progress *progress,
                   struct error *error)
{
    const struct identity *identity = &contents->identity;
    bool is_kept = progress->complete || ((keeper->precious || keeper->finished) && keeper_holds(keeper, identity));
    return !is_kept || !keeper_is_behind(keeper, identity, progress)
           || keeper_checkpoint(keeper, contents, progress, error);
}

/* Finishing is where a bake needs most memory, and so where it is most likely to be killed. A stopped bake may be
 * killed soon for its time. Only a quick bake of a large archive, as on a GPU, would be much slowed by waiting, and it
 * is spared that if memory is plentiful. */
static bool sums_go_first(const struct archive_contents *contents, const struct progress *progress)
{
    struct needs needs = needs_of(&contents->imported, contents->unwrapped);
    double run_seconds = clock_seconds() - contents->timing->start;
    return !progress->complete || memory_limit() < plentiful_memory * needs.coordinator
           || needs.archive / written_bytes_per_second <= unnoticed_seconds + unnoticed_share * run_seconds;
}

/* If the sums cannot be saved, the whole archive will meet the same fault, and report it. */
static void *save_sums_and_begin_draft(void *context)
{
    struct last_save *save = context;
    if (keeper_is_behind(save->keeper, &save->contents->identity, save->progress))
        keeper_checkpoint(save->keeper, save->contents, save->progress, &(struct error){0});
    save->draft = draft_begin(save->keeper->claim.path, save->contents, save->progress);
    return NULL;
}

bool keeper_begin_last_save(struct keeper *keeper, const struct archive_contents *contents,
                            const struct progress *progress, struct last_save *save, struct error *error)
{
    keeper_refresh(keeper);
    if (keeper_is_behind(keeper, &contents->identity, progress) && sums_go_first(contents, progress)
        && !keeper_checkpoint(keeper, contents, progress, error))
        return false;
    *save = (struct last_save){keeper, contents, progress, .draft = NULL};
    save->writer = aside_begin(save_sums_and_begin_draft, save);
    return true;
}

bool keeper_end_last_save(struct last_save *save, const struct lightmaps *lightmaps, struct error *error)
{
    aside_end(&save->writer);
    return commit(save->keeper, save->draft, &save->contents->identity, save->progress, lightmaps, error);
}
