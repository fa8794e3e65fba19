#include "tests/farm/rank_helpers.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"

const char *room_job(const char *keys)
{
    struct sketch sketch = sketch_create();
    int grey = sketch_material(&sketch, (struct sketch_material){.albedo = splat(0.6f)});
    sketch_add(&sketch, "Room", shape_room(4), grey);
    sketch_add(&sketch, "Crate", shape_box((vec3){-1, 0, -1}, (vec3){0, 1, 0}), grey);
    sketch_light(&sketch, (struct sketch_light){"point", 100, .position = {1, 3, 1}});
    return test_job(test_scene(&sketch, "room.glb"), test_text("texels_per_unit: 4\n%s", keys));
}

static bool is_of_rank(pid_t process, int rank)
{
    FILE *environment = fopen(test_text("/proc/%d/environ", process), "re");
    const char *wanted = test_text("OMPI_COMM_WORLD_RANK=%d", rank);
    char *variable = NULL;
    bool found = false;
    for (size_t size = 0; environment && !found && getdelim(&variable, &size, 0, environment) > 0;)
        found = strcmp(variable, wanted) == 0;
    free(variable);
    if (environment)
        fclose(environment);
    return found;
}

static pid_t find_under(pid_t parent, int rank)
{
    pid_t found = 0;
    glob_t lists = {0};
    glob(test_text("/proc/%d/task/*/children", parent), 0, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        for (char child[16]; list && !found && fscanf(list, "%15s", child) == 1;)
            found = find_under((pid_t)strtol(child, NULL, 10), rank);
        if (list)
            fclose(list);
    }
    globfree(&lists);
    return found ? found : is_of_rank(parent, rank) ? parent : 0;
}

pid_t process_of_rank(const struct command *launcher, int rank)
{
    REQUIRE(launcher->pid > 0);
    pid_t process = find_under(launcher->pid, rank);
    REQUIRE(process > 0);
    return process;
}

void await_work_of(struct command *bake, const char *archive, int rank)
{
    command_await_file(bake, archive);
    for (;; sleep_seconds(0.05)) {
        size_t i;
        json_t *worker;
        json_array_foreach (json_object_get(info_of(archive), "workers"), i, worker)
            if (info_number(worker, "rank") == rank && info_number(worker, "paths") > 0)
                return;
        REQUIRE(command_running(bake) && clock_seconds() < bake->deadline);
    }
}

size_t times_said(const struct command *command, const char *text)
{
    size_t count = 0;
    for (const char *at = command->err; (at = strstr(at, text)); at++)
        count++;
    return count;
}
