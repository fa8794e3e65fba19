/* The `check` command: prepares a bake without tracing it, and reports its size. */
#include "coordinator/cli/commands.h"
#include "coordinator/cli/object_list.h"
#include "coordinator/cli/report.h"
#include "coordinator/pipeline/memory_estimate.h"

static const struct flag flags[] = {
    {"--set", "KEY=VALUE", "Overrides a job key; may be repeated"},
    {"--objects", NULL, "Also lists nodes, materials and lamps by name, with their texels"},
    {"--json", NULL, "Prints one JSON object"},
    {0},
};

static json_t *report_json(const struct summary *summary, struct memory_estimate estimate)
{
    static const char *const keys[] = {"triangles",       "area",      "lights",    "baked_lights", "texels",
                                       "texels_per_unit", "occupancy", "lightmaps", "probes",       "layers",
                                       "group_texels",    "warnings"};
    json_t *all = summary_json(summary), *report = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(report, keys[i], json_object_get(all, keys[i]));
    json_decref(all);
    json_object_set_new(report, "bytes",
                        json_pack("{sI sI sI}", "coordinator", (json_int_t)estimate.coordinator, "worker",
                                  (json_int_t)estimate.worker, "archive", (json_int_t)estimate.archive));
    return report;
}

static void report(const struct pipeline *pipeline, bool as_json, bool lists_objects)
{
    const struct atlas *atlas = &pipeline->unwrapped->atlas;
    struct archive_contents contents = pipeline_contents(pipeline);
    struct summary summary = summary_of(&contents, pipeline->progress);
    summary.job_path = text_format("%s", pipeline->imported.job->path);
    summary.page_count = atlas->page_count;
    summary.pages = duplicate(atlas->pages, summary.page_count, sizeof *summary.pages);
    summary.warnings = warnings_copy(&pipeline->warnings);

    struct memory_estimate estimate = memory_estimate_of(&contents);
    json_t *lists = lists_objects ? object_list_json(pipeline) : NULL;
    if (as_json) {
        json_t *json = report_json(&summary, estimate);
        json_object_update(json, lists);
        print_json(json);
    } else {
        print_contents(&summary);
        print_row("memory", "about %.0f MiB on rank 0, and %.0f MiB on each other rank",
                  estimate.coordinator / (1 << 20), estimate.worker / (1 << 20));
        print_row("disk", "about %.0f MiB, and as much again during a save", ceil(estimate.archive / (1 << 20)));
        print_row("warnings", "%zu", summary.warnings.count);
        if (lists)
            object_list_print(lists);
    }
    json_decref(lists);
    summary_free(&summary);
}

/* A job may be checked on a smaller machine than will bake it, so that is only a warning. */
static bool check_memory(struct pipeline *pipeline, struct error *error)
{
    struct error shortage;
    if (memory_check_fits(&pipeline->imported, FOR_BAKING, &shortage))
        return true;
    if (!memory_check_fits(&pipeline->imported, FOR_PREPARING, error))
        return false;
    warn(&pipeline->warnings, "%s", shortage.message);
    return true;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct job_source source = read_job_source(arguments);
    struct stage_cache cache = STAGE_CACHE_EMPTY;
    struct pipeline *pipeline = pipeline_create(&cache, false);
    bool sound = pipeline_read_job(pipeline, &source, error) && pipeline_import(pipeline, 0, error)
                 && check_memory(pipeline, error) && pipeline_choose_sides(pipeline, NULL, error)
                 && pipeline_unwrap(pipeline, error) && pipeline_prepare_texels(pipeline, error)
                 && pipeline_diagnose(pipeline, error);
    if (sound)
        report(pipeline, flag_value(arguments, "--json"), flag_value(arguments, "--objects"));
    pipeline_destroy(pipeline);
    free((void *)source.overrides);
    return sound ? 0 : error->fault;
}

const struct cli_command check_command = {
    "check", "JOB", "Does all short of tracing: faults, warnings, texels, pages, memory", flags, .run = run,
};
