/* Writes and reads the archive's header: its version, summary, identity, workers and warnings. */
#include <string.h>

#include "coordinator/archive/parts.h"

#define SUMMARY(name, member, ...) FIELD(struct summary, name, member, __VA_ARGS__)
#define SUMMARY_TEXT(name, member) SUMMARY(name, member, ELEMENT_TEXT, {sizeof((struct summary){0}.member)})

static const struct h5_field version_fields[] = {SUMMARY("format_version", format_version, ELEMENT_U32), {0}};

static const struct h5_field summary_fields[] = {
    SUMMARY_TEXT("lightfarm_version", lightfarm_version),
    SUMMARY_TEXT("digest", digest),
    SUMMARY_TEXT("denoiser", denoiser),
    SUMMARY("complete", complete, ELEMENT_U8),
    SUMMARY("triangles", triangles, ELEMENT_U64),
    SUMMARY("lights", lights, ELEMENT_U64),
    SUMMARY("area", area, ELEMENT_F64),
    SUMMARY("texels_per_unit", texels_per_unit, ELEMENT_F64),
    SUMMARY("texels", texels, ELEMENT_U32),
    SUMMARY("probes", probes, ELEMENT_U32),
    SUMMARY("layers", layers, ELEMENT_U32),
    SUMMARY("samples", samples, ELEMENT_U32),
    SUMMARY("target_error", target_error, ELEMENT_F64),
    SUMMARY("least_samples", least_samples, ELEMENT_U32),
    SUMMARY("most_samples", most_samples, ELEMENT_U32),
    SUMMARY("mean_samples", mean_samples, ELEMENT_F64),
    SUMMARY("mean_error", mean_error, ELEMENT_F64),
    SUMMARY("paths", paths, ELEMENT_U64),
    FIELD(struct summary, "closest_rays", rays.closest, ELEMENT_U64),
    FIELD(struct summary, "shadow_rays", rays.shadow, ELEMENT_U64),
    FIELD(struct summary, "occluder_cache_hits", rays.cache_hits, ELEMENT_U64),
    SUMMARY("prepare_seconds", prepare_seconds, ELEMENT_F64),
    SUMMARY("trace_seconds", trace_seconds, ELEMENT_F64),
    SUMMARY("finish_seconds", finish_seconds, ELEMENT_F64),
    {0},
};

#define STAGE_FIELD(stage, name, words) SUMMARY(name "_seconds", stage_seconds[stage], ELEMENT_F64),
static const struct h5_field stage_fields[] = {TIMED_STAGES(STAGE_FIELD){0}};

#define IDENTITY(name, member) FIELD(struct identity, name, member, ELEMENT_U64)
static const struct h5_field identity_fields[] = {
    IDENTITY("geometry", geometry),       IDENTITY("layout", layout),
    IDENTITY("materials", materials),     IDENTITY("lights", lights),
    IDENTITY("environment", environment), IDENTITY("probes", probes),
    IDENTITY("settings", settings),       {0},
};

/* Release 1.0.0 wrote none of these. */
static const struct h5_field later_identity_fields[] = {IDENTITY("sides", sides),
                                                        IDENTITY("cached", cached),
                                                        IDENTITY("groups", groups),
                                                        IDENTITY("updates", updates),
                                                        {0}};
static const struct h5_field later_summary_fields[] = {SUMMARY_TEXT("build", build),
                                                       SUMMARY("latest_rays", latest_rays, ELEMENT_U64),
                                                       SUMMARY("light_files", light_files, ELEMENT_U64),
                                                       SUMMARY("groups", groups, ELEMENT_U32),
                                                       SUMMARY("group_texels", group_texels, ELEMENT_U64),
                                                       {0}};

#define WORKER(name, member, ...) FIELD(struct worker_report, name, member, __VA_ARGS__)
#define WORKER_TEXT(name, member) WORKER(name, member, ELEMENT_TEXT, {sizeof((struct worker_report){0}.member)})

static const struct h5_field worker_fields[] = {
    WORKER("rank", rank, ELEMENT_I32), WORKER_TEXT("host", host),           WORKER_TEXT("backend", backend),
    WORKER_TEXT("device", device),     WORKER("paths", paths, ELEMENT_U64), {0},
};
static const struct h5_table worker_table = {"/workers", sizeof(struct worker_report), worker_fields};

/* Each worker's paths are added up over the parts. */
static void write_workers(struct h5_file *h5, const struct progress *progress, size_t part_count)
{
    struct worker_report *workers = NULL;
    size_t count = 0;
    for (const struct progress *part = progress; part < progress + part_count; part++)
        for (size_t i = 0; i < part->worker_count; i++) {
            size_t known = i < count && workers[i].rank == part->workers[i].rank ? i : 0;
            while (known < count && workers[known].rank != part->workers[i].rank)
                known++;
            if (known < count)
                workers[known].paths += part->workers[i].paths;
            else
                APPEND(workers, count, part->workers[i]);
        }
    table_write(h5, &worker_table, workers, count);
    free(workers);
}

static void write_summary(struct h5_file *h5, const struct summary *summary)
{
    h5_enter_group(h5, "/");
    h5_write_record(h5, version_fields, summary);
    h5_write_record(h5, summary_fields, summary);
    h5_write_record(h5, later_summary_fields, summary);
    h5_write_record(h5, stage_fields, summary);
}

void header_write(struct h5_file *h5, const struct summary *summary, const struct warnings *given,
                  const struct progress *progress, size_t part_count)
{
    write_summary(h5, summary);
    struct warnings warnings = warnings_copy(given);
    texts_write(h5, "warnings", warnings.texts, warnings.count);
    warnings_free(&warnings);
    h5_enter_group(h5, "/identity");
    h5_write_record(h5, identity_fields, &summary->identity);
    h5_write_record(h5, later_identity_fields, &summary->identity);
    write_workers(h5, progress, part_count);
}

void header_write_idle_run(struct h5_file *h5, struct summary summary, const struct timing *timing)
{
    summary.latest_rays = 0;
    summary_set_seconds(&summary, timing);
    write_summary(h5, &summary);
    h5_remove(h5, worker_table.group);
    table_write(h5, &worker_table, NULL, 0);
}

/* The version is read first, since a later format may have changed everything else. */
static void read_version(struct h5_file *h5, struct summary *summary)
{
    h5_enter_group(h5, "/");
    if (h5_has(h5, version_fields->name))
        h5_read_record(h5, version_fields, summary);
    if (summary->format_version > ARCHIVE_FORMAT)
        h5_fail(h5, "the archive has format %u, and this Lightfarm reads format %d; use a newer release",
                summary->format_version, ARCHIVE_FORMAT);
    else if (summary->format_version < 1 || !h5_has(h5, "lightfarm_version"))
        h5_fail(h5, "an HDF5 file, but not a Lightfarm archive");
}

static void read_those_present(struct h5_file *h5, const struct h5_field *fields, void *record)
{
    for (const struct h5_field *field = fields; field->name; field++)
        if (h5_has(h5, field->name))
            h5_read_record(h5, (struct h5_field[]){*field, {0}}, record);
}

/* Each release has stages of its own, so any of them may be missing. */
static void read_stage_seconds(struct h5_file *h5, struct summary *summary)
{
    for (int stage = 0; stage < TIMED_STAGE_COUNT; stage++)
        summary->stage_seconds[stage] = NAN;
    read_those_present(h5, stage_fields, summary);
}

static void read_job(struct h5_file *h5, struct summary *summary)
{
    h5_enter_group(h5, "/job");
    summary->job_path = text_read(h5, "path");
    char *keys = text_read(h5, "keys");
    summary->job_tree = keys ? json_loads(keys, 0, NULL) : NULL;
    if (!json_is_object(summary->job_tree))
        h5_fail_damaged(h5, "keys", "is not a JSON object");
    free(keys);
    /* Release 1.0.0 had this denoiser too. */
    const char *denoiser = json_string_value(json_object_get(summary->job_tree, "denoise"));
    if (denoiser && strcmp(denoiser, "oidn") == 0)
        json_object_set_new(summary->job_tree, "denoise", json_string("filter"));
}

void header_read(struct h5_file *h5, struct summary *summary)
{
    *summary = (struct summary){.groups = 1, .warnings.quiet = true};
    read_version(h5, summary);
    h5_read_record(h5, summary_fields, summary);
    read_those_present(h5, later_summary_fields, summary);
    read_stage_seconds(h5, summary);
    if (summary->layers >= 2 * LAYER_OCCLUSION)
        h5_fail_damaged(h5, "layers", "names an unknown layer");
    texts_read(h5, "warnings", &summary->warnings);
    h5_enter_group(h5, "/atlas");
    texts_read(h5, "warnings", &summary->warnings);
    h5_enter_group(h5, "/identity");
    h5_read_record(h5, identity_fields, &summary->identity);
    read_those_present(h5, later_identity_fields, &summary->identity);
    h5_enter_group(h5, "/lights");
    summary->baked_lights = h5_count(h5, "type");
    read_job(h5, summary);
    summary->pages = atlas_read_pages(h5, &summary->page_count);
    summary->workers = table_read(h5, &worker_table, &summary->worker_count);
}
