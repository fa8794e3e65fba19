/* The `measure` command: gives the probes' light at the points on standard input. */
#include <string.h>

#include "coordinator/cli/commands.h"
#include "coordinator/export/probe_light.h"

static const struct flag flags[] = {
    {"--scenario", "NAME", "Which mix of the light groups (default: the job's first)"},
    {0},
};

/* Returns how many finite numbers the line has, up to six, or -1 if it has anything else. */
static int read_numbers(const char *line, double numbers[6])
{
    int count = 0;
    for (char *end; count < 6; count++, line = end) {
        numbers[count] = strtod(line, &end);
        if (end == line || !(fabs(numbers[count]) < 1e12))
            break;
    }
    return line[strspn(line, " \t\r\n")] ? -1 : count;
}

static bool measure_line(const struct probe_light *light, const char *line, size_t number, struct error *error)
{
    double given[6] = {0};
    int count = read_numbers(line, given);
    vec3 normal = {given[3], given[4], given[5]};
    if (count == 0)
        return true;
    if (count != 6 || !(length3(normal) > 0))
        return fail(error,
                    "line %zu of the input must have a point and a normal that is not zero, as in `0 1.5 0 0 1 0`",
                    number);
    vec3 lux = probe_light_irradiance(light, model_point(light->baked->model, given), normalised(normal));
    printf("%.6g %.6g %.6g\n", lux.x, lux.y, lux.z);
    fflush(stdout); /* Another program may wait for each answer. */
    return true;
}

static bool measure_lines(const struct probe_light *light, struct error *error)
{
    char *line = NULL;
    bool measured = true;
    for (size_t number = 1, room = 0; measured && getline(&line, &room, stdin) >= 0; number++)
        measured = measure_line(light, line, number, error);
    free(line);
    return measured;
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct saved_bake bake = {0};
    struct probe_light light = {0};
    bool done = load_result(arguments, false, &bake, error)
                && (bake.scene.probe_count
                    || fail(error, "%s has no probes; add `probes: auto` to its job", arguments->operand));
    const struct baked_scene baked = saved_bake_view(&bake);
    done = done && probe_light_create(&baked, &light, error) && measure_lines(&light, error);
    probe_light_free(&light);
    saved_bake_free(&bake);
    return done ? 0 : error->fault;
}

const struct cli_command measure_command = {
    "measure", "ARCHIVE",  "Reads lines of x y z nx ny nz, and prints the lux that the probes give there",
    flags,     .run = run,
};
