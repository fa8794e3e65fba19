#include "coordinator/bake/needs.h"
#include "coordinator/cli/report.h"
#include "coordinator/cli/verbs.h"

static const struct flag flags[] = {
    {"--set", "KEY=VALUE", "Overrides a job key; may be repeated"},
    {"--json", NULL, "Prints one JSON object"},
    {0},
};

static json_t *report_json(const struct summary *summary, struct needs needs)
{
    static const char *const keys[] = {"triangles", "area",      "lights", "baked_lights", "texels",  "texels_per_unit",
                                       "occupancy", "lightmaps", "probes", "layers",       "warnings"};
    json_t *all = summary_json(summary), *report = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(report, keys[i], json_object_get(all, keys[i]));
    json_decref(all);
    json_object_set_new(report, "bytes",
                        json_pack("{sI sI sI}", "coordinator", (json_int_t)needs.coordinator, "worker",
                                  (json_int_t)needs.worker, "archive", (json_int_t)needs.archive));
    return report;
}

static void report(const struct bake *bake, bool as_json)
{
    struct summary summary = summary_of(bake, &bake->progress);
    summary.job_path = text_format("%s", bake->job.path);
    summary.page_count = bake->atlas.page_count;
    summary.pages = duplicate(bake->atlas.pages, summary.page_count, sizeof *summary.pages);
    summary.warnings = warnings_copy(&bake->warnings);
    summary.warnings.quiet = true;
    for (size_t i = 0; i < bake->layout_warnings.count; i++)
        warn(&summary.warnings, "%s", bake->layout_warnings.texts[i]);

    struct needs needs = needs_of(bake);
    if (as_json) {
        print_json(report_json(&summary, needs));
    } else {
        print_contents(&summary);
        print_row("memory", "about %.0f MiB on rank 0, and %.0f MiB on each other rank", needs.coordinator / (1 << 20),
                  needs.worker / (1 << 20));
        print_row("disk", "about %.0f MiB, and as much again during a save", ceil(needs.archive / (1 << 20)));
        print_row("warnings", "%zu", summary.warnings.count);
    }
    summary_free(&summary);
}

/* A job may be checked on a smaller machine than will bake it, so that is only a warning. */
static bool check_memory(struct bake *bake, struct error *error)
{
    struct error shortage;
    if (needs_foresee(bake, FOR_BAKING, &shortage))
        return true;
    if (!needs_foresee(bake, FOR_PREPARING, error))
        return false;
    warn(&bake->warnings, "%s", shortage.message);
    return true;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct job_source source = read_job_source(arguments);
    struct bake bake = {0};
    bool sound = prepare_job(&bake, &source, error) && prepare_scene(&bake, error) && check_memory(&bake, error)
                 && prepare_find_sides(&bake, error) && prepare_apply_sides(&bake, error)
                 && prepare_layout(&bake, error) && prepare_texels(&bake, error);
    if (sound)
        report(&bake, flag_value(arguments, "--json"));
    bake_free(&bake);
    free((void *)source.overrides);
    return sound ? 0 : error->fault;
}

const struct verb check_verb = {
    "check", "JOB", "Does all short of tracing: faults, warnings, texels, pages, memory", flags, .run = run,
};
