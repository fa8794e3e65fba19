#include "coordinator/bake/keeper.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/parallel.h"
#include "common/version.h"
#include "coordinator/archive/archive.h"
#include "coordinator/bake/identity.h"

/* A complete bake is written once, unless being killed while it is finished would cost more tracing than this. */
static const double seconds_worth_saving = 60;

bool keeper_open(struct keeper *keeper, const char *path, bool overwrite, struct error *error)
{
    if (!claim_take(&keeper->claim, path, error))
        return false;
    path = keeper->claim.path;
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
    *keeper = (struct keeper){0};
}

bool keeper_holds(const struct keeper *keeper, const struct bake *bake)
{
    return keeper->occupied && identity_equal(&keeper->identity, &bake->identity);
}

void keeper_announce(const struct keeper *keeper, const struct bake *bake)
{
    if (!keeper->occupied || keeper_holds(keeper, bake))
        return;
    const struct summary *found = &keeper->found;
    char *changes = identity_changes(&found->identity, found->job_tree, bake);
    log_line("%s holds another bake (changed: %s); it will be %s", keeper->claim.path, changes,
             keeper->precious ? "set aside" : "overwritten");
    if (strcmp(found->lightfarm_version, LIGHTFARM_VERSION) != 0)
        log_line("it was made by Lightfarm %s, which may have read the same files otherwise", found->lightfarm_version);
    free(changes);
}

static bool make_way(struct keeper *keeper, const struct bake *bake, struct error *error)
{
    if (!keeper->precious || keeper_holds(keeper, bake))
        return true;
    if (access(keeper->claim.path, F_OK) == 0) {
        char *name = claim_set_aside(&keeper->claim, error);
        if (!name)
            return false;
        log_line("the earlier bake is now %s", name);
        free(name);
    }
    keeper->occupied = keeper->precious = false;
    return true;
}

static bool commit(struct keeper *keeper, struct draft *draft, const struct bake *bake, uint64_t paths,
                   const struct lightmaps *lightmaps, struct error *error)
{
    bool committed = draft_end(draft, lightmaps, error) && make_way(keeper, bake, error) && draft_commit(draft, error);
    draft_destroy(draft);
    if (!committed)
        return false;
    keeper->occupied = true;
    keeper->identity = bake->identity;
    keeper->saved_paths = paths;
    keeper->saved_at = clock_seconds();
    return true;
}

bool keeper_checkpoint(struct keeper *keeper, const struct bake *bake, const struct progress *progress,
                       struct error *error)
{
    return commit(keeper, draft_begin(keeper->claim.path, bake, progress), bake, progress->paths, NULL, error);
}

bool keeper_is_behind(const struct keeper *keeper, const struct bake *bake)
{
    return bake->progress.paths != (keeper_holds(keeper, bake) ? keeper->saved_paths : 0);
}

bool keeper_let_go(struct keeper *keeper, const struct bake *bake, struct error *error)
{
    return !keeper->precious || !keeper_holds(keeper, bake) || !keeper_is_behind(keeper, bake)
           || keeper_checkpoint(keeper, bake, &bake->progress, error);
}

static bool sums_cannot_wait(const struct keeper *keeper, const struct bake *bake)
{
    double unsaved_seconds = clock_seconds() - fmax(keeper->saved_at, bake->timing.trace_start);
    return keeper_is_behind(keeper, bake) && (!bake->progress.complete || unsaved_seconds > seconds_worth_saving);
}

struct drafting {
    const char *path;
    const struct bake *bake;
    struct draft *draft;
};

static void *begin_draft(void *context)
{
    struct drafting *drafting = context;
    drafting->draft = draft_begin(drafting->path, drafting->bake, &drafting->bake->progress);
    return NULL;
}

bool keeper_finish(struct keeper *keeper, struct bake *bake, struct error *error)
{
    if (sums_cannot_wait(keeper, bake) && !keeper_checkpoint(keeper, bake, &bake->progress, error))
        return false;

    /* The disk takes the sums while the processors make the lightmaps. */
    struct drafting drafting = {keeper->claim.path, bake, NULL};
    struct aside writer = aside_begin(begin_draft, &drafting);
    lightmaps_free(&bake->lightmaps);
    bool finished = bake_finish(bake, error);
    aside_end(&writer);
    return commit(keeper, drafting.draft, bake, bake->progress.paths, finished ? &bake->lightmaps : NULL, error)
           && finished;
}
