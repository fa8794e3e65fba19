/* Tests what finishing derives for a subset of a layout. */
#include "common/finish/subset.h"

#include "common/finish/page_gbuffer.h"
#include "common/layout_subset.h"
#include "coordinator/pipeline/stages.h"
#include "tests/bake/small_scene.h"

static struct gbuffer gbuffer_of(const struct occluders *occluders, const struct layout *layout, uint32_t page,
                                 const struct texel_validity *validities)
{
    struct gbuffer gbuffer;
    page_gbuffer_create(&gbuffer, occluders, layout, page, validities + layout_texels_in_rows(layout, page, 0, 0).first,
                        NULL);
    return gbuffer;
}

TEST(subset, its_gbuffer_is_the_same_from_the_whole_one_as_from_the_triangles)
{
    struct stage_cache cache = STAGE_CACHE_EMPTY;
    struct pipeline *pipeline = pipeline_create(&cache, true);
    struct error error;
    REQUIRE(pipeline_read_job(pipeline, &(struct job_source){.path = small_job("lightmap_size: 16")}, &error)
            && pipeline_import(pipeline, 0, &error) && pipeline_choose_sides(pipeline, NULL, &error)
            && pipeline_unwrap(pipeline, &error) && pipeline_prepare_texels(pipeline, &error));
    const struct occluders *occluders = pipeline_occluders(pipeline, &error);
    const struct layout *whole = &pipeline->unwrapped->layout;
    uint8_t *wanted = allocate(whole->texel_count, 1);
    for (size_t i = 0; i < whole->texel_count; i++)
        wanted[i] = i % 7 < 5;
    struct layout subset = layout_subset(whole, wanted);
    struct texel_validity *validities =
        layout_gather_rows(&subset, whole, pipeline->survey->validities, sizeof *validities);

    CHECK(whole->page_count > 1);
    for (uint32_t page = 0; page < whole->page_count; page++) {
        struct gbuffer all = gbuffer_of(occluders, whole, page, pipeline->survey->validities);
        struct gbuffer clipped = gbuffer_of(occluders, &subset, page, validities);
        struct gbuffer copied = subset_gbuffer(&all, occluders, &subset);
        size_t area = (size_t)all.width * all.height;
        CHECK(memcmp((void *)copied.texels, (void *)clipped.texels, area * sizeof *all.texels) == 0);
        CHECK(memcmp(copied.adjacency, clipped.adjacency, area * sizeof *all.adjacency) == 0);
        gbuffer_free(&all), gbuffer_free(&clipped), gbuffer_free(&copied);
    }
    free(validities), free(wanted);
    layout_subset_free(&subset);
    pipeline_destroy(pipeline);
}
