#include "coordinator/bake.h"

#include "common/parallel.h"
#include "common/scene.h"

static void place_texels(void *context, size_t first, size_t end)
{
    struct bake *bake = context;
    struct raster raster = {0};
    for (size_t index = first; index < end; index++) {
        const struct tile *tile = &bake->layout.tiles[index];
        raster_places(&raster, &bake->layout, index);
        for (uint32_t i = 0; i < raster.texel_count; i++)
            bake->places[tile->first_texel + i] =
                (struct texel_place){tile->page, raster.texels[i].x, raster.texels[i].y};
    }
    raster_free(&raster);
}

bool bake_lay_out(struct bake *bake, struct error *error)
{
    if (!atlas_lay_out(&bake->atlas, &bake->model, &bake->layout, error))
        return false;
    bake->places = allocate(bake->layout.texel_count, sizeof *bake->places);
    parallel_for(bake->layout.tile_count, 64, place_texels, bake);
    return true;
}

bool bake_finish(struct bake *bake, struct error *error)
{
    return finish_lightmaps(&bake->scene, &bake->layout, bake->survey.footings, &bake->progress.texels,
                            bake->job.denoise, &bake->lightmaps, error);
}

void progress_free(struct progress *progress)
{
    sums_free(&progress->texels);
    sums_free(&progress->probes);
    free(progress->workers);
    *progress = (struct progress){0};
}

static void give_back(struct bake *bake)
{
    if (bake->borrowing >= BORROWS_DOCUMENT)
        bake->document = (struct document){0};
    if (bake->borrowing < BORROWS_SURFACES)
        return;
#define FORGET_ARRAY(type, name, count) bake->scene.name = NULL;
    SURFACE_ARRAYS(FORGET_ARRAY)
}

void bake_drop_original(struct bake *bake)
{
    if (bake->original)
        bake_free(bake->original);
    free(bake->original);
    bake->original = NULL;
}

void bake_free(struct bake *bake)
{
    bake_drop_original(bake);
    free(bake->sides.runs);
    give_back(bake);
    free(bake->album.prints);
    warnings_free(&bake->document_warnings);
    warnings_free(&bake->surface_warnings);
    free(bake->places);
    warnings_free(&bake->layout_warnings);
    warnings_free(&bake->warnings);
    lightmaps_free(&bake->lightmaps);
    progress_free(&bake->progress);
    sight_free(&bake->sight);
    survey_free(&bake->survey);
    layout_free(&bake->layout);
    atlas_free(&bake->atlas);
    scene_free(&bake->scene);
    model_free(&bake->model);
    document_free(&bake->document);
    job_free(&bake->job);
    *bake = (struct bake){0};
}
