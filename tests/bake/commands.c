/* Tests the command line. */
#include <signal.h>

#include "coordinator/bake/format.h"
#include "tests/bake/small_scene.h"

TEST(commands, each_has_its_help)
{
    static const char *const names[] = {"bake", "export", "render", "view", "info", "check", "submit", "devices"};
    const struct command *help = RUN(LIGHTFARM, "--help");
    CHECK_STATUS(help, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        CHECK_SAYS(help, names[i]);
        const struct command *own = RUN(LIGHTFARM, names[i], "--help");
        CHECK_STATUS(own, 0);
        CHECK(strstr(own->out, test_text("Usage: lightfarm %s", names[i])) && !*own->err);
    }
    CHECK(strncmp(RUN(LIGHTFARM, "--version")->out, "lightfarm ", strlen("lightfarm ")) == 0);
    CHECK_STATUS(RUN(LIGHTFARM), 2);
}

static void check_refusal(const struct command *command, const char *cause)
{
    CHECK_STATUS(command, 2);
    CHECK_SAYS(command, cause);
    CHECK(!*command->out && !strstr(command->err, "tracing"));
}

TEST(commands, bad_usage_is_named_and_writes_nothing)
{
    static const char *const flags[][3] = {
        {"--thread", "2", "--thread"},     {"--threads", "0", "--threads"},     {"--threads", "2x", "--threads"},
        {"--threads", "-1", "--threads"},  {"--ranks", "", "--ranks"},          {"--device", "cuda", "auto|cpu"},
        {"--time-limit", "90", "90s"},     {"--time-limit", "5min", "90s"},     {"--checkpoint-every", "0s", "90s"},
        {"--time-limit", "1e99s", "90s"},  {"--watch=yes", "--", "no value"},   {"--hostfile", "hosts", "--ranks"},
        {"--set", "samples", "samples"},   {"--serve", "65536", "[HOST:]PORT"}, {"--serve", ":80", "[HOST:]PORT"},
        {"other.yaml", "--", "other.yaml"}};
    const char *job = small_job("samples: 1"), *archive = test_path("a.h5");
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        check_refusal(BAKE(job, archive, flags[i][0], flags[i][1]), flags[i][2]);
    check_refusal(BAKE(job, archive, "--threads"), "needs a value");
    check_refusal(RUN(LIGHTFARM, "cook"), "cook");
    check_refusal(RUN(LIGHTFARM, "bake"), "JOB");
    check_refusal(RUN(LIGHTFARM, "export", archive), "-o");
    check_refusal(RUN(LIGHTFARM, "info", archive), "a.h5: No such file");
    check_refusal(RUN(LIGHTFARM, "submit", job, "--dry-run", "--set", "sample=2"), "sample");
    CHECK(!test_exists(archive) && !litter_is_left());
}

TEST(commands, one_rank_answers_bad_usage)
{
    const struct command *bake = RUN(MPIRUN("2"), "bake", "job.yaml", "--quickly");
    CHECK_STATUS(bake, 2);
    const char *first = strstr(bake->err, "--quickly");
    CHECK(first && !strstr(first + 1, "--quickly"));
}

TEST(commands, an_output_that_cannot_be_written_is_found_before_tracing)
{
    const char *job = small_job(ENDLESS);
    check_refusal(BAKE(job, test_path("missing/a.h5")), "missing/a.h5: cannot be written");
    check_refusal(BAKE(job, test_path(".")), "regular file");
    check_refusal(BAKE(job, test_text("%s/a.h5", job)), "cannot be written");
    struct bytes text = test_read(job);
    check_refusal(BAKE(job, job, "--overwrite"), "not a Lightfarm archive");
    CHECK(file_holds(job, text) && !litter_is_left());
}

TEST(commands, outputs_default_to_beside_their_inputs)
{
    const char *scene = small_scene("a yard.v2.glb", 10);
    CHECK_STATUS(RUN(LIGHTFARM, "bake", "--device=cpu", "--set=samples=1", "--set", "texels_per_unit=4", "--", scene),
                 0);
    CHECK_STATUS(RUN(LIGHTFARM, "render", test_path("a yard.v2.h5"), "--size", "16x9"), 0);
    CHECK(test_exists(test_path("a yard.v2.png")));
    const struct command *info = RUN(LIGHTFARM, "info", test_path("a yard.v2.h5"), "--verify");
    CHECK_STATUS(info, 0);
    CHECK_SAYS(info, "26 triangles");
    CHECK_SAYS(info, "complete");
}

TEST(commands, check_foretells_the_bake)
{
    const char *job = small_job("samples: 1\nprobes: {spacing: 1}\nobjects: [{match: \"No\\e[2Jbody\", priority: 1}]");
    const struct command *check = RUN(LIGHTFARM, "check", job, "--json");
    CHECK_STATUS(check, 0);
    CHECK(!strchr(check->err, '\033') && !litter_is_left());
    json_t *foretold = json_loads(check->out, 0, NULL), *info = undisturbed_info(job);
    for (const char *const *key =
             WORDS("triangles", "area", "baked_lights", "texels", "lightmaps", "probes", "warnings");
         *key; key++)
        CHECK_THAT(json_equal(json_object_get(foretold, *key), json_object_get(info, *key)), "%s differs", *key);
    json_decref(foretold);
    CHECK_SAYS(RUN(LIGHTFARM, "check", job), "MiB");
    CHECK_SAYS(RUN(LIGHTFARM, "info", test_text("%s.undisturbed.h5", job)), "No?[2Jbody");
}

TEST(commands, submit_passes_on_the_flags_of_a_bake)
{
    const struct command *submit =
        RUN(LIGHTFARM, "submit", small_job(""), "--dry-run", "--nodes", "3", "--set", "seed=5", "--overwrite");
    CHECK_STATUS(submit, 0);
    CHECK_SAYS(submit, "seed=5");
    CHECK_SAYS(submit, "--overwrite");
    CHECK(!strstr(submit->out, "--dry-run"));
}

/* `script` gives it a terminal. */
TEST(commands, a_terminal_gets_a_bar_and_a_log_does_not)
{
    const char *line = test_text("'%s' bake '%s' --device cpu --time-limit 0.2s", LIGHTFARM, small_job(ENDLESS));
    const struct command *terminal = RUN("env", "TERM=xterm", "script", "-qec", line, "/dev/null");
    CHECK_STATUS(terminal, STOPPED);
    CHECK_SAYS(terminal, "---] 0.");
    CHECK_SAYS(terminal, "Mrays/s");
    CHECK(!strpbrk(RUN("env", "TERM=xterm", "sh", "-c", line)->err, "\r\033"));
}

TEST(commands, progress_for_programs_is_lines_of_json)
{
    struct command *bake = START(LIGHTFARM, "bake", small_job(ENDLESS), "--device", "cpu", "--progress");
    command_await_text(bake, "Mrays/s");
    command_signal(bake, SIGTERM);
    command_wait(bake);
    CHECK_STATUS(bake, STOPPED);
    CHECK(strstr(bake->out, "Mrays/s"));
    for (const char *line = bake->out; *line; line += strcspn(line, "\n") + 1) {
        json_t *report = json_loadb(line, strcspn(line, "\n"), 0, NULL);
        const json_t *fraction = json_object_get(report, "fraction");
        CHECK(json_is_string(json_object_get(report, "text")));
        CHECK(json_is_null(fraction) || (json_is_real(fraction) && json_real_value(fraction) <= 1));
        json_decref(report);
    }
}

TEST(commands, figures_read_well)
{
    CHECK(strcmp(format_count(0).text, "0") == 0 && strcmp(format_count(999).text, "999") == 0);
    CHECK(strcmp(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615") == 0);
    CHECK(strcmp(format_duration(4.24).text, "4.2 s") == 0 && strcmp(format_duration(59.7).text, "1 min 00 s") == 0);
    CHECK(strcmp(format_duration(18420).text, "5 h 07 min") == 0);
}
