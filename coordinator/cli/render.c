#include "coordinator/render/render.h"
#include "coordinator/cli/verbs.h"
#include "coordinator/export/export.h"

static const struct flag flags[] = {
    {"--output", "PICTURE", "A .png, a .jpg, or an .exr in nits (default: beside the archive, as .png)"},
    {"--view", "N", "Counts from 0 over the job's views, then the scene's cameras"},
    {"--camera", "X,Y,Z:X,Y,Z[:FOV]", "A position and a target, in place of a view"},
    {"--size", "WIDTHxHEIGHT", "In pixels (default: 1280 wide)"},
    {"--exposure", "auto|N", "A factor on all light (default: auto, but 1 for an .exr)"},
    {"--mode", "MODE", "lit, lighting, texels, charts, invalid, error or samples"},
    {0},
};

static bool read_flags(const struct arguments *arguments, struct render_options *options, struct error *error)
{
    const char *camera = flag_value(arguments, "--camera"), *size = flag_value(arguments, "--size"),
               *exposure = flag_value(arguments, "--exposure"), *mode = flag_value(arguments, "--mode");
    return flag_count(arguments, "--view", 0, INT32_MAX, &options->view, error)
           && (!camera || render_camera_parse(camera, &options->camera, error))
           && (!size || render_size_parse(size, &options->width, &options->height, error))
           && (!exposure || exposure_parse(exposure, &options->exposure, error))
           && (!mode || render_mode_parse(mode, &options->mode, error));
}

static int run(const struct arguments *arguments, struct error *error)
{
    char *output = output_path(arguments, ".png");
    struct render_options options = {.output = output, .archive = arguments->operand};
    struct bake bake = {0};
    bool done = read_flags(arguments, &options, error) && load_result(options.archive, &bake, error)
                && render_bake(&bake, &options, error);
    bake_free(&bake);
    free(output);
    return done ? 0 : error->fault;
}

const struct verb render_verb = {
    "render", "ARCHIVE", "Draws the scene as its lightmaps light it", flags, .run = run,
};
