#include "coordinator/archive/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "common/clock.h"
#include "common/parallel.h"
#include "common/version.h"
#include "coordinator/archive/parts.h"

static void hash_sums(XXH3_state_t *state, const struct sums *sums)
{
    size_t size = (size_t)sums->count * sums->term_count * sizeof(vec4);
    XXH3_128bits_update(state, sums->samples, sums->count * sizeof *sums->samples);
    XXH3_128bits_update(state, sums->whole, size);
    if (sums_have_tail(sums))
        XXH3_128bits_update(state, sums->tail, size);
}

void sums_digest(const struct progress *progress, size_t part_count, char digest[DIGEST_SIZE])
{
    XXH3_state_t *state = XXH3_createState();
    XXH3_128bits_reset(state);
    for (size_t part = 0; part < part_count; part++) {
        hash_sums(state, &progress[part].texels);
        hash_sums(state, &progress[part].probes);
    }
    XXH128_hash_t hash = XXH3_128bits_digest(state);
    snprintf(digest, DIGEST_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
    XXH3_freeState(state);
}

enum { TEXELS_PER_TOTAL = 1 << 16 };

struct texel_totals {
    uint32_t least_samples, most_samples;
    double samples, error;
};

static const struct texel_totals no_texels = {.least_samples = UINT32_MAX};

static struct texel_totals totals_joined(struct texel_totals a, struct texel_totals b)
{
    return (struct texel_totals){a.least_samples < b.least_samples ? a.least_samples : b.least_samples,
                                 a.most_samples > b.most_samples ? a.most_samples : b.most_samples,
                                 a.samples + b.samples, a.error + b.error};
}

struct texel_measurement {
    const struct sums *texels;
    struct texel_totals *totals; /* one for each TEXELS_PER_TOTAL */
};

static void total_texels(void *context, size_t first, size_t end)
{
    const struct texel_measurement *measurement = context;
    struct texel_totals totals = no_texels;
    for (size_t i = first; i < end; i++) {
        uint32_t samples = measurement->texels->samples[i];
        totals = totals_joined(
            totals, (struct texel_totals){samples, samples, samples, lesser(sums_error(measurement->texels, i), 1)});
    }
    measurement->totals[first / TEXELS_PER_TOTAL] = totals;
}

static struct texel_totals totals_of(const struct sums *texels)
{
    size_t count = ((size_t)texels->count + TEXELS_PER_TOTAL - 1) / TEXELS_PER_TOTAL;
    struct texel_measurement measurement = {texels, allocate(count, sizeof *measurement.totals)};
    parallel_for(texels->count, TEXELS_PER_TOTAL, total_texels, &measurement);
    struct texel_totals all = no_texels;
    for (size_t i = 0; i < count; i++)
        all = totals_joined(all, measurement.totals[i]);
    free(measurement.totals);
    return all;
}

static void measure_texels(const struct progress *groups, struct summary *summary)
{
    struct texel_totals all = no_texels;
    for (const struct progress *group = groups; group < groups + summary->groups; group++) {
        all = totals_joined(all, totals_of(&group->texels));
        summary->group_texels += group->texels.count;
    }
    if (!summary->group_texels)
        return;
    summary->least_samples = all.least_samples;
    summary->most_samples = all.most_samples;
    summary->mean_samples = all.samples / (double)summary->group_texels;
    summary->mean_error = all.error / (double)summary->group_texels;
}

static void add_work(struct summary *summary, const struct progress *progress)
{
    summary->paths += progress->paths;
    summary->rays.closest += progress->rays.closest;
    summary->rays.shadow += progress->rays.shadow;
    summary->rays.cache_hits += progress->rays.cache_hits;
    summary->latest_rays += progress->latest_rays;
}

struct summary summary_of(const struct archive_contents *contents, const struct progress *progress)
{
    const struct imported_scene *imported = &contents->imported;
    struct summary summary = {
        .format_version = ARCHIVE_FORMAT,
        .lightfarm_version = LIGHTFARM_VERSION,
        .complete = bake_is_complete(contents->parts, progress),
        .triangles = imported->model->triangle_count,
        .lights = imported->model->light_count,
        .baked_lights = imported->scene->light_count,
        .area = imported->model->area,
        .texels_per_unit = contents->unwrapped->atlas.texels_per_unit,
        .texels = contents->unwrapped->layout.texel_count,
        .probes = imported->scene->probe_count,
        .groups = imported->job->group_count,
        .layers = imported->scene->settings.layers,
        .samples = imported->job->samples,
        .target_error = imported->job->target_error,
        .latest_rays = contents->preparing_rays,
        .identity = contents->identity,
        .light_files = light_files_hash(imported),
    };
    memcpy(summary.build, build_name, sizeof summary.build);
    for (size_t part = 0; part < contents->parts->count; part++)
        add_work(&summary, &progress[part]);
    sums_digest(progress, contents->parts->count, summary.digest);
    measure_texels(progress, &summary);
    return summary;
}

void summary_set_seconds(struct summary *summary, const struct timing *timing)
{
    double now = clock_seconds(), trace_end = timing->trace_end ? timing->trace_end : now;
    summary->prepare_seconds = timing->trace_start - timing->start;
    summary->trace_seconds = trace_end - timing->trace_start;
    summary->finish_seconds = now - trace_end;
    stage_clock_read(summary->stage_seconds);
}

double summary_occupancy(const struct summary *summary)
{
    double area = 0;
    for (size_t i = 0; i < summary->page_count; i++)
        area += (double)summary->pages[i].width * summary->pages[i].height;
    return area ? summary->texels / area : 0;
}

static void put_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void put_number(json_t *object, const char *key, double number)
{
    json_object_set_new(object, key, isfinite(number) ? json_real(number) : json_null());
}

static void put_lists(json_t *object, const struct summary *summary)
{
    json_t *pages = json_array(), *layers = json_array(), *workers = json_array(), *warnings = json_array();
    for (const struct page *page = summary->pages; page < summary->pages + summary->page_count; page++)
        json_array_append_new(pages, json_pack("{si si}", "width", page->width, "height", page->height));
    for (uint32_t bit = 0; layer_names[bit]; bit++)
        if (summary->layers >> bit & 1)
            json_array_append_new(layers, json_string(layer_names[bit]));
    for (size_t i = 0; i < summary->worker_count; i++) {
        const struct worker_report *worker = &summary->workers[i];
        json_array_append_new(workers,
                              json_pack("{si so so so sI}", "rank", worker->rank, "host", json_text(worker->host),
                                        "backend", json_text(worker->backend), "device", json_text(worker->device),
                                        "paths", (json_int_t)worker->paths));
    }
    for (size_t i = 0; i < summary->warnings.count; i++)
        json_array_append_new(warnings, json_text(summary->warnings.texts[i]));
    json_object_set_new(object, "lightmaps", pages);
    json_object_set_new(object, "layers", layers);
    json_object_set_new(object, "workers", workers);
    json_object_set_new(object, "warnings", warnings);
}

/* The names are those of the archive's job. If that cannot be read, the lists stay empty. */
static void put_mix(json_t *object, const struct summary *summary)
{
    struct job job = {0};
    json_t *groups = json_array(), *scenarios = json_array();
    if (summary->job_tree)
        job_from_tree(summary->job_tree, summary->job_path, &job, &(struct error){0});
    for (size_t i = 0; i < job.group_count; i++)
        json_array_append_new(groups, json_text(job.groups[i]));
    for (size_t i = 0; i < job.scenario_count; i++)
        json_array_append_new(scenarios, json_text(job.scenarios[i].name));
    json_object_set_new(object, "groups", groups);
    json_object_set_new(object, "scenarios", scenarios);
    job_free(&job);
}

json_t *summary_json(const struct summary *summary)
{
    json_t *seconds = json_object();
    put_number(seconds, "prepare", summary->prepare_seconds);
    put_number(seconds, "trace", summary->trace_seconds);
    put_number(seconds, "finish", summary->finish_seconds);
    json_t *stages = json_object();
    for (int stage = 0; stage < TIMED_STAGE_COUNT; stage++)
        put_number(stages, timed_stage_names[stage], summary->stage_seconds[stage]);
    json_t *object = json_pack("{si so so sb so so so}", "format_version", summary->format_version, "lightfarm_version",
                               json_text(summary->lightfarm_version), "job", json_text(summary->job_path), "complete",
                               summary->complete, "digest", json_text(summary->digest), "denoiser",
                               *summary->denoiser ? json_text(summary->denoiser) : json_null(), "seconds", seconds);
    json_object_set_new(object, "bounced", json_string(summary->identity.cached ? "cached" : "traced"));
    json_object_set_new(object, "stage_seconds", stages);
    put_count(object, "triangles", summary->triangles);
    put_number(object, "area", summary->area);
    put_count(object, "lights", summary->lights);
    put_count(object, "baked_lights", summary->baked_lights);
    put_count(object, "texels", summary->texels);
    put_number(object, "texels_per_unit", summary->texels_per_unit);
    put_number(object, "occupancy", summary_occupancy(summary));
    put_count(object, "probes", summary->probes);
    put_count(object, "samples", summary->samples);
    put_number(object, "target_error", summary->target_error);
    put_count(object, "least_samples", summary->least_samples);
    put_number(object, "mean_samples", summary->mean_samples);
    put_count(object, "most_samples", summary->most_samples);
    put_number(object, "mean_error", summary->mean_error);
    put_count(object, "paths", summary->paths);
    put_count(object, "closest_rays", summary->rays.closest);
    put_count(object, "shadow_rays", summary->rays.shadow);
    put_count(object, "occluder_cache_hits", summary->rays.cache_hits);
    put_count(object, "latest_rays", summary->latest_rays);
    put_count(object, "updates", summary->identity.updates);
    put_count(object, "group_texels", summary->groups > 1 ? summary->group_texels : summary->texels);
    put_mix(object, summary);
    put_lists(object, summary);
    return object;
}

void summary_free(struct summary *summary)
{
    free(summary->job_path);
    json_decref(summary->job_tree);
    free(summary->pages);
    free(summary->workers);
    warnings_free(&summary->warnings);
    *summary = (struct summary){0};
}
