/* The `render` command: reads its flags and loads the archive. */
#include "coordinator/render/render.h"
#include "coordinator/cli/commands.h"

static const struct flag flags[] = {
    {"--output", "PICTURE", "A .png, a .jpg, or an .exr in nits (default: beside the archive, as .png)"},
    {"--view", "N", "Counts from 0 over the job's views, then the scene's cameras"},
    {"--camera", "X,Y,Z:X,Y,Z[:FOV]", "A position and a target, in place of a view"},
    {"--size", "WIDTHxHEIGHT", "In pixels (default: 1280 wide)"},
    {"--exposure", "auto|N", "A factor on all light (default: auto, but 1 for an .exr)"},
    {"--scenario", "NAME", "Which mix of the light groups (default: the job's first)"},
    {"--mode", "lit|lighting|texels|charts|invalid|error|samples", "What is shown"}, /* as in enum render_mode */
    {0},
};

/* Reads numbers with the given characters between them, and returns how many; 0 if anything else is there. */
static size_t read_numbers(const char *word, const char *separators, double *numbers)
{
    for (size_t i = 0;; i++) {
        char *end;
        numbers[i] = strtod(word, &end);
        if (end == word || !(fabs(numbers[i]) < 1e12) || (*end && *end != separators[i]))
            return 0;
        if (!*end)
            return i + 1;
        word = end + 1;
    }
}

static bool read_size(const char *word, struct render_options *options, struct error *error)
{
    double sides[2];
    bool sound = read_numbers(word, "x", sides) == 2;
    for (int i = 0; i < 2 && sound; i++)
        sound = sides[i] >= 1 && sides[i] <= LONGEST_PICTURE_SIDE && sides[i] == floor(sides[i]);
    if (!sound)
        return fail(error, "--size takes a width and height up to %d, as in 1280x720, not '%s'", LONGEST_PICTURE_SIDE,
                    word);
    options->width = sides[0];
    options->height = sides[1];
    return true;
}

static bool read_camera(const char *word, struct job_view *camera, struct error *error)
{
    double n[7] = {[6] = 50};
    if (read_numbers(word, ",,:,,:", n) < 6 || n[6] < 0.01 || n[6] >= 180
        || (n[0] == n[3] && n[1] == n[4] && n[2] == n[5]))
        return fail(error,
                    "--camera takes a position, another point to look at, and perhaps a vertical field of view under "
                    "180 degrees, as in 4,2,4:0,1,0:50, not '%s'",
                    word);
    *camera = (struct job_view){{n[0], n[1], n[2]}, {n[3], n[4], n[5]}, n[6] * PI / 180, DEFAULT_ASPECT};
    return true;
}

static bool read_flags(const struct arguments *arguments, struct render_options *options, struct error *error)
{
    const char *camera = flag_value(arguments, "--camera"), *size = flag_value(arguments, "--size");
    return flag_count(arguments, "--view", 0, INT32_MAX, &options->view, error)
           && (!camera || read_camera(camera, &options->camera, error)) && (!size || read_size(size, options, error))
           && read_exposure(arguments, &options->exposure, error)
           && flag_choice(arguments, "--mode", &options->mode, error);
}

static int run(const struct arguments *arguments, struct error *error)
{
    char *output = output_path(arguments, ".png");
    struct render_options options = {.output = output, .archive = arguments->operand};
    struct saved_bake bake = {0};
    bool done = read_flags(arguments, &options, error) && load_result(arguments, false, &bake, error);
    const struct baked_scene baked = saved_bake_view(&bake);
    done = done && render_bake(&baked, &options, error);
    saved_bake_free(&bake);
    free(output);
    return done ? 0 : error->fault;
}

const struct cli_command render_command = {
    "render", "ARCHIVE", "Draws the scene as its lightmaps light it", flags, .run = run,
};
