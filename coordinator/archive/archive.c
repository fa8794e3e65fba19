#include "coordinator/archive/archive.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "coordinator/archive/parts.h"
#include "coordinator/import/flatten.h"

struct draft {
    const char *path;
    const struct bake *bake;
    const struct progress *progress;
    char *draft_path;
    struct store *store;
    struct summary summary;
    struct error error;
};

struct draft *draft_begin(const char *path, const struct bake *bake, const struct progress *progress)
{
    struct draft *draft = allocate(1, sizeof *draft);
    *draft = (struct draft){.path = path, .bake = bake, .progress = progress, .draft_path = file_draft_path(path)};
    draft->summary = summary_of(bake, progress);
    file_prepare_draft(draft->draft_path, path);
    draft->store = store_create(draft->draft_path, path, &draft->error);
    inputs_write(draft->store, bake);
    atlas_write(draft->store, bake);
    sides_write(draft->store, bake);
    results_write(draft->store, bake, progress);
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
    summary_set_seconds(summary, &draft->bake->timing);
    header_write(draft->store, summary, draft->bake, draft->progress);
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

/* The layout, the probes and the totals. */
static void read_common(struct store *store, const struct summary *summary, struct bake *bake)
{
    struct error error;
    atlas_read(store, bake);
    bake->atlas.texels_per_unit = summary->texels_per_unit;
    if (store_sound(store) && !bake_lay_out(bake, &error))
        store_refuse(store, "the archive is damaged: %s", error.message);
    results_read_probes(store, bake);
    bake->progress.paths = summary->paths;
    bake->progress.rays = summary->rays;
    bake->progress.complete = summary->complete;
}

bool archive_resume(const char *path, struct bake *bake, struct error *error)
{
    struct summary summary;
    struct store *store = store_open(path, error);
    header_read(store, &summary);
    if (memcmp(&summary.identity, &bake->identity, sizeof summary.identity) != 0)
        store_refuse(store, "was replaced by another archive while the scene was read; run the command again");
    read_common(store, &summary, bake);
    results_read_texels(store, bake);
    bake->resumed = true;
    summary_free(&summary);
    return store_close(store);
}

bool archive_read_guide(const char *path, struct scene *scene, struct error *error)
{
    struct store *store = store_open(path, error);
    guide_read(store, scene);
    return store_close(store);
}

static void rebuild_scene(struct store *store, const char *path, const struct summary *summary, struct bake *bake)
{
    struct bytes glb = inputs_read_glb(store);
    struct backdrops backdrops = backdrops_read(store);
    struct error error;
    bool rebuilt = store_sound(store) && job_from_tree(summary->job_tree, summary->job_path, &bake->job, &error)
                   && document_from_glb(path, glb, &bake->document, &error)
                   && model_rebuild(&bake->document, &bake->job, backdrops, &bake->model, &bake->warnings, &error)
                   && flatten_surfaces(&bake->document, &bake->model, &bake->job, &bake->scene, &bake->album,
                                       &bake->warnings, &error);
    if (!rebuilt && store_sound(store))
        store_refuse(store, "the archive's job or scene cannot be read: %s", error.message);
    bake->scene.settings.layers = summary->layers;
    free(backdrops.items);
    free(glb.data);
}

static enum denoiser denoiser_named(const char *name)
{
    for (enum denoiser denoiser = 0; denoiser_names[denoiser]; denoiser++)
        if (strcmp(name, denoiser_names[denoiser]) == 0)
            return denoiser;
    return DENOISE_AUTO;
}

bool archive_load(const char *path, struct bake *bake, struct summary *summary, struct error *error)
{
    struct summary header;
    struct store *store = store_open(path, error);
    header_read(store, &header);
    bake->warnings.quiet = bake->layout_warnings.quiet = true; /* The bake gave them already. */
    bake->identity = header.identity;
    rebuild_scene(store, path, &header, bake);
    inputs_read_rest(store, bake);
    read_common(store, &header, bake);
    warnings_free(&bake->layout_warnings);
    warnings_free(&bake->warnings);
    bake->warnings = warnings_copy(&header.warnings);

    bool finished = *header.denoiser;
    if (finished) {
        images_read(store, bake);
        bake->lightmaps.denoiser = denoiser_named(header.denoiser);
    } else {
        results_read_texels(store, bake);
    }
    if (summary)
        *summary = header;
    else
        summary_free(&header);
    return store_close(store) && (finished || bake_finish(bake, error));
}
