/* Tests the G-buffer that finishing builds from the survey. */
#include <string.h>

#include "common/survey/gbuffer.h"
#include "common/survey/survey.h"
#include "tests/transport/known.h"

static struct gbuffer page_gbuffer(const struct occluders *occluders, const struct layout *layout,
                                   const struct texel_validity *validities)
{
    struct gbuffer gbuffer;
    struct texel_box page = {0, 0, (int)layout->pages->width, (int)layout->pages->height};
    gbuffer_create(&gbuffer, occluders, layout, 0, page, validities, NULL);
    return gbuffer;
}

/* The posts cut the floor's texels at every offset, and move their points. */
TEST(gbuffer, adjacency_that_is_taken_from_the_survey_is_what_rays_find)
{
    struct sketch sketch = open_floor(8);
    for (int i = 0; i < 25; i++)
        add_black(&sketch, "post",
                  shape_moved(shape_box((vec3){0, -0.1f, 0}, (vec3){0.03f + 0.02f * (float)i, 1, 0.3f}),
                              grid_point(i, 5, 2.93f)));
    const struct saved_bake *bake = &bake_sketch(&sketch, "cpu", NOON "texels_per_unit: 8\nsamples: 1")->bake;
    const struct layout *layout = &bake->unwrapped.layout;
    struct occluders occluders;
    struct survey survey = {0};
    REQUIRE(layout->page_count == 1 && occluders_create(&occluders, &bake->scene, &(struct error){0}));
    survey_begin(&occluders, layout, NULL, false, &survey);
    survey_wait(&survey);
    struct gbuffer reused = page_gbuffer(&occluders, layout, survey.validities);
    uint32_t flagged = 0;
    for (uint32_t i = 0; i < layout->texel_count; i++) {
        flagged += (survey.validities[i].flags & VALIDITY_UNBLOCKED) != 0;
        survey.validities[i].flags &= ~VALIDITY_UNBLOCKED;
    }
    struct gbuffer traced = page_gbuffer(&occluders, layout, survey.validities);
    CHECK(flagged > layout->texel_count / 2 && flagged < layout->texel_count);
    CHECK(memcmp(reused.adjacency, traced.adjacency, (size_t)traced.width * traced.height * sizeof *traced.adjacency)
          == 0);
    gbuffer_free(&reused);
    gbuffer_free(&traced);
    survey_free(&survey);
    occluders_free(&occluders);
}
