#include "coordinator/job/light_groups.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "common/memory.h"

/* A name becomes a part of a path in the archive, and of a key for --set. */
bool name_check(const char *name, struct error *error)
{
    bool sound = *name && strlen(name) <= LONGEST_NAME && *name != '.';
    for (const char *letter = name; *letter; letter++)
        sound &= *letter != '/' && *letter != '\\' && !iscntrl((unsigned char)*letter);
    return sound || fail(error, "a name has 1 to %d bytes and no slash, and does not begin with a dot", LONGEST_NAME);
}

uint32_t job_group_index(const struct job *job, const char *name)
{
    for (size_t i = 0; name && i < job->group_count; i++)
        if (strcmp(job->groups[i], name) == 0)
            return i;
    return name ? NONE : 0;
}

static void add_group(struct job *job, const char *name)
{
    if (job->group_count <= MAX_GROUPS && job_group_index(job, name) == NONE)
        APPEND(job->groups, job->group_count, name);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool check_scenario(const struct job *job, const struct job_scenario *scenario, struct error *error)
{
    for (size_t i = 0; i < scenario->factor_count; i++)
        if (job_group_index(job, scenario->factors[i].group) == NONE)
            return fail(error, "%s: scenarios.%s: no light, sky or material has `group: %s`", job->path, scenario->name,
                        scenario->factors[i].group);
    return true;
}

bool job_find_groups(struct job *job, struct error *error)
{
    add_group(job, BASE_GROUP);
    for (size_t i = 0; i < job->light_count; i++)
        add_group(job, job->lights[i].group);
    for (size_t i = 0; i < job->environment_count; i++)
        add_group(job, job->environments[i].group);
    for (size_t i = 0; i < job->material_count; i++)
        add_group(job, job->materials[i].group);
    if (job->group_count > MAX_GROUPS)
        return fail(error, "%s: has over %d light groups, which is the limit", job->path, MAX_GROUPS);
    qsort(job->groups + 1, job->group_count - 1, sizeof *job->groups, compare_names);
    for (size_t i = 0; i < job->scenario_count; i++)
        if (!check_scenario(job, &job->scenarios[i], error))
            return false;
    return true;
}

bool job_find_scenario(const struct job *job, const char *name, size_t *index, struct error *error)
{
    char known[256] = "";
    for (*index = 0; name && *index < job->scenario_count; ++*index) {
        if (strcmp(job->scenarios[*index].name, name) == 0)
            return true;
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", *index ? ", " : "",
                 job->scenarios[*index].name);
    }
    return !name || fail(error, "the bake has no scenario '%s'; it has %s", name, *known ? known : "none");
}

void job_scenario_factors(const struct job *job, size_t scenario, vec3 *factors)
{
    for (size_t i = 0; i < job->group_count; i++)
        factors[i] = splat(1);
    for (size_t i = 0; scenario < job->scenario_count && i < job->scenarios[scenario].factor_count; i++) {
        const struct group_factor *factor = &job->scenarios[scenario].factors[i];
        uint32_t group = job_group_index(job, factor->group);
        assert(group != NONE);
        factors[group] = (vec3){factor->colour[0], factor->colour[1], factor->colour[2]};
    }
}
