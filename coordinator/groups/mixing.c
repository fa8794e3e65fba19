#include "coordinator/groups/mixing.h"

#include "common/finish/page_gbuffer.h"
#include "common/finish/sparse_lightmaps.h"
#include "common/stage_clock.h"
#include "coordinator/job/light_groups.h"

static struct lightmaps blank_lightmaps(const struct finish_inputs *inputs)
{
    const struct layout *layout = inputs->layout;
    struct lightmaps lightmaps = {allocate(layout->page_count, sizeof *lightmaps.pages), layout->page_count,
                                  .denoiser = inputs->denoiser == DENOISE_AUTO ? DENOISE_FILTER : inputs->denoiser};
    for (size_t page = 0; page < layout->page_count; page++)
        lightmaps.pages[page] =
            lightmap_create(layout->pages[page], inputs->occluders->scene->settings.layers & ~(uint32_t)MASK_LAYERS);
    for (const struct tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++) {
        const struct lightmap *map = &lightmaps.pages[tile->page];
        FOR_EACH_TEXEL (at, tile)
            map->states[(size_t)at.y * map->width + at.x] = texel_state_of(inputs->validities[at.texel]);
    }
    return lightmaps;
}

static void make_shared_gbuffers(const struct finish_inputs *inputs, struct finished_pages *pages)
{
    finished_pages_create(pages, inputs->layout, inputs->denoiser);
    for (uint32_t page = 0; page < inputs->layout->page_count; page++)
        page_gbuffer_create(&pages->gbuffers[page], inputs->occluders, inputs->layout, page,
                            inputs->validities + layout_texels_in_rows(inputs->layout, page, 0, 0).first, NULL);
}

/* The other ranks hold the layout of the last run alone, so they cannot help. */
static struct lightmaps finish_part(const struct finish_inputs *whole, const struct gbuffer *gbuffers,
                                    const struct bake_part *part, const struct sums *sums)
{
    struct occluders occluders = *whole->occluders;
    occluders.scene = part->scene;
    const struct finish_inputs inputs = {&occluders, part->layout,    whole->seams,           part->survey->validities,
                                         sums,       whole->denoiser, .whole = whole->layout, gbuffers};
    struct lightmaps lightmaps;
    finish_lightmaps(&inputs, &(struct finished_pages){0}, &lightmaps);
    return lightmaps;
}

/* The groups' errors are independent. Until finish_errors, the `error` image holds an absolute error. */
static void add_samples_and_error(const struct lightmaps *sum, const struct lightmaps *group,
                                  const struct layout *layout, vec3 factor)
{
    for (const struct tile *tile = layout->tiles; tile < layout->tiles + layout->tile_count; tile++) {
        const struct lightmap *to = &sum->pages[tile->page], *from = &group->pages[tile->page];
        FOR_EACH_TEXEL (at, tile) {
            size_t pixel = (size_t)at.y * to->width + at.x;
            to->samples[pixel] += from->samples[pixel];
            to->error[pixel] =
                hypotf(to->error[pixel], from->error[pixel] * brightness(product(from->irradiance[pixel], factor)));
        }
    }
}

static void finish_errors(const struct lightmaps *lightmaps)
{
    for (const struct lightmap *map = lightmaps->pages; map < lightmaps->pages + lightmaps->page_count; map++)
        for (size_t pixel = 0; pixel < (size_t)map->width * map->height; pixel++)
            if (map->error[pixel] > 0)
                map->error[pixel] /= greater(brightness(map->irradiance[pixel]), map->error[pixel]);
}

static void take_masks(const struct lightmaps *lightmaps, const struct lightmaps *masks)
{
    for (size_t page = 0; page < lightmaps->page_count; page++) {
        struct lightmap *to = &lightmaps->pages[page], *from = &masks->pages[page];
        to->shadowmask = from->shadowmask, to->occlusion = from->occlusion;
        from->shadowmask = NULL, from->occlusion = NULL;
    }
}

static struct sparse_lightmaps sparse_copy(const struct lightmaps *lightmaps)
{
    struct sparse_lightmaps sparse = {0};
    for (size_t page = 0; page < lightmaps->page_count; page++)
        sparse_lightmaps_add_page(&sparse, page, &lightmaps->pages[page]);
    return sparse;
}

void finish_next_part(const struct parts_to_finish *work, struct finished_parts *done)
{
    const struct bake_part *part = &work->parts->items[done->count];
    struct lightmaps *lightmaps = &done->lightmaps, own = {0};
    vec3 factors[MAX_GROUPS];
    job_scenario_factors(work->job, 0, factors);
    if (!done->count)
        *lightmaps = blank_lightmaps(&work->inputs);
    if (!done->count && bake_parts_share_gbuffers(work->parts, work->inputs.layout))
        TIMED(TIMED_DENOISE, make_shared_gbuffers(&work->inputs, &done->pages));
    if (part->layout->texel_count || !part->group)
        own = finish_part(&work->inputs, done->pages.gbuffers, part, &work->progress[done->count].texels);
    if (part->group)
        APPEND(lightmaps->groups, lightmaps->group_count, sparse_copy(&own));
    else
        take_masks(lightmaps, &own);
    if (part->group && own.pages)
        add_samples_and_error(lightmaps, &own, part->layout, factors[done->count]);
    lightmaps_free(&own);
    done->count++;
}

void finish_parts(const struct parts_to_finish *work, struct finished_parts *done, struct lightmaps *lightmaps)
{
    vec3 factors[MAX_GROUPS];
    job_scenario_factors(work->job, 0, factors);
    if (bake_parts_are_groups(work->parts)) {
        while (done->count < work->parts->count)
            finish_next_part(work, done);
        *lightmaps = done->lightmaps;
        finished_pages_free(&done->pages);
        *done = (struct finished_parts){0};
        lightmaps_mix(lightmaps, factors);
        finish_errors(lightmaps);
        return;
    }
    struct finish_inputs of_part = work->inputs;
    of_part.sums = &work->progress->texels;
    finish_lightmaps(&of_part, &done->pages, lightmaps);
    if (!job_has_mix(work->job))
        return;
    struct sparse_lightmaps base = sparse_copy(lightmaps);
    APPEND(lightmaps->groups, lightmaps->group_count, base);
    lightmaps_mix(lightmaps, factors);
}

void finished_parts_free(struct finished_parts *done)
{
    finished_pages_free(&done->pages);
    lightmaps_free(&done->lightmaps);
    done->count = 0;
}

vec3 *group_harmonics(const struct progress *progress, size_t group_count, uint32_t probe_count)
{
    vec3 *harmonics = allocate(group_count * probe_count, PROBE_TERMS * sizeof *harmonics);
    for (size_t group = 0; group < group_count; group++)
        for (uint32_t probe = 0; probe < progress[group].probes.count; probe++)
            for (uint32_t term = 0; term < PROBE_TERMS; term++)
                harmonics[(group * probe_count + probe) * PROBE_TERMS + term] =
                    xyz(sums_mean(&progress[group].probes, probe, term));
    return harmonics;
}

vec3 *harmonics_mix(const vec3 *of_groups, const vec3 *factors, size_t group_count, uint32_t probe_count)
{
    size_t count = (size_t)probe_count * PROBE_TERMS;
    vec3 *sum = allocate(count, sizeof *sum);
    for (size_t group = 0; group < group_count; group++)
        for (size_t i = 0; i < count; i++)
            sum[i] = plus(sum[i], product(of_groups[group * count + i], factors[group]));
    return sum;
}
