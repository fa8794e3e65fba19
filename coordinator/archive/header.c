#include "coordinator/archive/parts.h"

#define SUMMARY(name, member, ...) FIELD(struct summary, name, member, __VA_ARGS__)
#define SUMMARY_TEXT(name, member) SUMMARY(name, member, CELL_TEXT, {sizeof((struct summary){0}.member)})

static const struct field version_fields[] = {SUMMARY("format_version", format_version, CELL_U32), {0}};

static const struct field summary_fields[] = {
    SUMMARY_TEXT("lightfarm_version", lightfarm_version),
    SUMMARY_TEXT("digest", digest),
    SUMMARY_TEXT("denoiser", denoiser),
    SUMMARY("complete", complete, CELL_U8),
    SUMMARY("triangles", triangles, CELL_U64),
    SUMMARY("lights", lights, CELL_U64),
    SUMMARY("area", area, CELL_F64),
    SUMMARY("texels_per_unit", texels_per_unit, CELL_F64),
    SUMMARY("texels", texels, CELL_U32),
    SUMMARY("probes", probes, CELL_U32),
    SUMMARY("layers", layers, CELL_U32),
    SUMMARY("samples", samples, CELL_U32),
    SUMMARY("target_error", target_error, CELL_F64),
    SUMMARY("least_samples", least_samples, CELL_U32),
    SUMMARY("most_samples", most_samples, CELL_U32),
    SUMMARY("mean_samples", mean_samples, CELL_F64),
    SUMMARY("mean_error", mean_error, CELL_F64),
    SUMMARY("paths", paths, CELL_U64),
    FIELD(struct summary, "closest_rays", rays.closest, CELL_U64),
    FIELD(struct summary, "shadow_rays", rays.shadow, CELL_U64),
    FIELD(struct summary, "occluder_cache_hits", rays.cache_hits, CELL_U64),
    SUMMARY("prepare_seconds", prepare_seconds, CELL_F64),
    SUMMARY("trace_seconds", trace_seconds, CELL_F64),
    SUMMARY("finish_seconds", finish_seconds, CELL_F64),
    {0},
};

#define IDENTITY(name, member) FIELD(struct identity, name, member, CELL_U64)
static const struct field identity_fields[] = {
    IDENTITY("geometry", geometry),       IDENTITY("layout", layout),
    IDENTITY("materials", materials),     IDENTITY("lights", lights),
    IDENTITY("environment", environment), IDENTITY("probes", probes),
    IDENTITY("settings", settings),       {0},
};

static const struct field sides_fields[] = {IDENTITY("sides", sides), {0}};

#define WORKER(name, member, ...) FIELD(struct worker_report, name, member, __VA_ARGS__)
#define WORKER_TEXT(name, member) WORKER(name, member, CELL_TEXT, {sizeof((struct worker_report){0}.member)})

static const struct field worker_fields[] = {
    WORKER("rank", rank, CELL_I32), WORKER_TEXT("host", host),        WORKER_TEXT("backend", backend),
    WORKER_TEXT("device", device),  WORKER("paths", paths, CELL_U64), {0},
};
static const struct table worker_table = {"/workers", sizeof(struct worker_report), worker_fields};

void header_write(struct store *store, const struct summary *summary, const struct warnings *given,
                  const struct progress *progress)
{
    store_enter(store, "/");
    store_write_record(store, version_fields, summary);
    store_write_record(store, summary_fields, summary);
    struct warnings warnings = warnings_copy(given);
    texts_write(store, "warnings", warnings.texts, warnings.count);
    warnings_free(&warnings);
    store_enter(store, "/identity");
    store_write_record(store, identity_fields, &summary->identity);
    store_write_record(store, sides_fields, &summary->identity);
    table_write(store, &worker_table, progress->workers, progress->worker_count);
}

/* Comes first, since a later format may have changed all else. */
static void read_version(struct store *store, struct summary *summary)
{
    store_enter(store, "/");
    if (store_has(store, version_fields->name))
        store_read_record(store, version_fields, summary);
    if (summary->format_version > ARCHIVE_FORMAT)
        store_refuse(store, "the archive has format %u, and this Lightfarm reads format %d; use a newer release",
                     summary->format_version, ARCHIVE_FORMAT);
    else if (summary->format_version < 1 || !store_has(store, "lightfarm_version"))
        store_refuse(store, "an HDF5 file, but not a Lightfarm archive");
}

static void read_job(struct store *store, struct summary *summary)
{
    store_enter(store, "/job");
    summary->job_path = text_read(store, "path");
    char *keys = text_read(store, "keys");
    summary->job_tree = keys ? json_loads(keys, 0, NULL) : NULL;
    if (!json_is_object(summary->job_tree))
        store_reject(store, "keys", "is not a JSON object");
    free(keys);
}

void header_read(struct store *store, struct summary *summary)
{
    *summary = (struct summary){.warnings.quiet = true};
    read_version(store, summary);
    store_read_record(store, summary_fields, summary);
    if (summary->layers >= 2 * LAYER_OCCLUSION)
        store_reject(store, "layers", "names an unknown layer");
    texts_read(store, "warnings", &summary->warnings);
    store_enter(store, "/atlas");
    texts_read(store, "warnings", &summary->warnings);
    store_enter(store, "/identity");
    store_read_record(store, identity_fields, &summary->identity);
    if (store_has(store, sides_fields->name))
        store_read_record(store, sides_fields, &summary->identity);
    store_enter(store, "/lights");
    summary->baked_lights = store_count(store, "type");
    read_job(store, summary);
    summary->pages = atlas_read_pages(store, &summary->page_count);
    summary->workers = table_read(store, &worker_table, &summary->worker_count);
}
