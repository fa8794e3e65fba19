/* The `export` command: reads its flags and loads the archive. */
#include "coordinator/export/export.h"

#include <string.h>

#include "coordinator/cli/commands.h"
#include "coordinator/job/light_groups.h"

/* Choices are in the order of their enums. */
static const struct flag flags[] = {
    {"--output", "FOLDER", "Where the files go; a name ending in .glb gives one self-contained file"},
    {"--target", "plain|three|babylon|bevy|godot|unity|blender", "The engine (default: plain, in lux)"},
    {"--encoding", "auto|exr|half|hdr|ktx2|rgbm|bc6h|astc", "Of the images (default: auto, the target's own)"},
    {"--exposure", "auto|N", "A factor on all light (default: auto for a target, else 1)"},
    {"--scenario", "NAME", "Which mix of the light groups (default: the job's first)"},
    {"--scenarios", NULL, "Also writes the pages of every scenario, each in a folder, over the one scene file"},
    {"--groups", NULL, "Also writes each light group, for three.js to mix at run time"},
    {"--keep-lights", NULL, "Leaves the baked lamps in a target's scene, for highlights"},
    {"--keep-materials", NULL, "Leaves a target's materials as they came, without the job's rules"},
    {0},
};

bool read_exposure(const struct arguments *arguments, float *exposure, struct error *error)
{
    const char *word = flag_value(arguments, "--exposure");
    if (!word)
        return true;
    char *end;
    bool automatic = strcmp(word, "auto") == 0;
    *exposure = automatic ? EXPOSURE_AUTO : strtof(word, &end);
    return automatic || (!*end && *exposure >= 1e-12f && *exposure <= 1e12f)
           || fail(error, "--exposure takes auto, or a factor above 0 such as 0.001, not '%s'", word);
}

bool load_result(const struct arguments *arguments, bool with_groups, struct saved_bake *bake, struct error *error)
{
    const char *archive = arguments->operand, *name = flag_value(arguments, "--scenario");
    size_t scenario;
    if (!(with_groups || name ? saved_bake_load_groups : saved_bake_load)(archive, bake, error))
        return false;
    if (!job_find_scenario(&bake->job, name, &scenario, error))
        return fail(error, "%s: %s", archive, error->message);
    if (scenario)
        saved_bake_show(bake, scenario);
    if (!bake->complete)
        log_line("warning: %s holds a bake that was stopped early; `lightfarm bake%s` resumes it", archive,
                 bake->identity.updates ? " --update" : "");
    return true;
}

static bool read_flags(const struct arguments *arguments, struct export_options *options, struct error *error)
{
    *options = (struct export_options){.output = flag_value(arguments, "--output"),
                                       .archive = arguments->operand,
                                       .keep_lights = flag_value(arguments, "--keep-lights"),
                                       .keep_materials = flag_value(arguments, "--keep-materials"),
                                       .groups = flag_value(arguments, "--groups"),
                                       .scenarios = flag_value(arguments, "--scenarios")};
    return (options->output || fail(error, "export needs a place for its files: -o FOLDER"))
           && flag_choice(arguments, "--target", &options->target, error)
           && flag_choice(arguments, "--encoding", &options->encoding, error)
           && read_exposure(arguments, &options->exposure, error);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct export_options options;
    struct saved_bake bake = {0};
    bool done = read_flags(arguments, &options, error)
                && load_result(arguments, options.groups || options.scenarios, &bake, error);
    const struct baked_scene baked = saved_bake_view(&bake);
    done = done && export_bake(&baked, &options, error);
    saved_bake_free(&bake);
    return done ? 0 : error->fault;
}

const struct cli_command export_command = {
    "export", "ARCHIVE", "Writes the scene with lightmap UVs, the images and a manifest", flags, .run = run,
};
