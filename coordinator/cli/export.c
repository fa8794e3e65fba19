#include "coordinator/export/export.h"
#include "coordinator/cli/verbs.h"

static const struct flag flags[] = {
    {"--output", "FOLDER", "Where the files go; a name ending in .glb gives one self-contained file"},
    {"--target", "ENGINE", "three, babylon, bevy, godot, unity or blender (default: plain lux)"},
    {"--encoding", "FORM", "exr, half, hdr, ktx2 or rgbm (default: the target's)"},
    {"--exposure", "auto|N", "A factor on all light (default: auto for a target, else 1)"},
    {"--keep-lights", NULL, "Leaves the baked lamps in a target's scene, for highlights"},
    {0},
};

static bool read_flags(const struct arguments *arguments, struct export_options *options, struct error *error)
{
    const char *target = flag_value(arguments, "--target"), *encoding = flag_value(arguments, "--encoding"),
               *exposure = flag_value(arguments, "--exposure");
    *options = (struct export_options){.output = flag_value(arguments, "--output"),
                                       .archive = arguments->operand,
                                       .keep_lights = flag_value(arguments, "--keep-lights")};
    return (options->output || fail(error, "export needs a place for its files: -o FOLDER"))
           && (!target || target_parse(target, &options->target, error))
           && (!encoding || encoding_parse(encoding, &options->encoding, error))
           && (!exposure || exposure_parse(exposure, &options->exposure, error));
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct export_options options;
    struct bake bake = {0};
    bool done = read_flags(arguments, &options, error) && load_result(options.archive, &bake, error)
                && export_bake(&bake, &options, error);
    bake_free(&bake);
    return done ? 0 : error->fault;
}

const struct verb export_verb = {
    "export", "ARCHIVE", "Writes the scene with lightmap UVs, the images and a manifest", flags, .run = run,
};
