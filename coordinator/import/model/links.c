#include "coordinator/import/model/links.h"

#include <string.h>

#include "common/scene.h"

/* The patterns of a selection, with those of `only` first. */
struct selection_matcher {
    struct patterns patterns;
    size_t only_count;
    bool *fits; /* for each pattern, whether any name has fitted it */
};

static void add_patterns(struct patterns *patterns, const json_t *given)
{
    if (json_is_string(given))
        patterns_add(patterns, json_string_value(given));
    for (size_t i = 0; i < json_array_size(given); i++)
        patterns_add(patterns, json_string_value(json_array_get(given, i)));
}

/* `except` wins over `only`. A name that fits neither gets `otherwise`. */
static bool selects(const struct selection_matcher *matcher, const char *name, bool otherwise)
{
    size_t count = 0;
    uint32_t *matches = matcher->patterns.count ? patterns_matching(&matcher->patterns, name, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        matcher->fits[matches[i]] = true;
    bool is_selected = count ? matches[count - 1] < matcher->only_count : otherwise;
    free(matches);
    return is_selected;
}

/* Returns a row of the link sets, for the caller to free. A node that no pattern fits goes with its parent, and probes
 * count as a root with an empty name. */
static uint32_t *select_instances(const struct linker *linker, const struct selection_matcher *matcher, bool by_default)
{
    const struct hierarchy *hierarchy = linker->hierarchy;
    const struct model *model = linker->model;
    bool *is_selected = allocate(hierarchy->count, sizeof *is_selected);
    for (size_t i = 0; i < hierarchy->count; i++) {
        const struct node *node = &hierarchy->nodes[hierarchy->order[i]];
        is_selected[hierarchy->order[i]] =
            node->in_scene
            && selects(matcher, node->name, node->parent == NONE ? by_default : is_selected[node->parent]);
    }
    uint32_t *row = allocate(link_set_size(model->instance_count), sizeof *row);
    for (size_t i = 0; i < model->instance_count; i++)
        if (is_selected[model->instances[i].node])
            link_set_add(row, model_surface_of_instance(model, i));
    if (selects(matcher, "", by_default))
        link_set_add(row, model->instance_count);
    free(is_selected);
    return row;
}

static uint32_t *row_of_selection(const struct linker *linker, const struct job_selection *selection, const char *key)
{
    struct selection_matcher matcher = {0};
    add_patterns(&matcher.patterns, selection->only);
    matcher.only_count = matcher.patterns.count;
    add_patterns(&matcher.patterns, selection->except);
    matcher.fits = allocate(matcher.patterns.count, sizeof *matcher.fits);
    uint32_t *row = select_instances(linker, &matcher, !selection->only);
    for (size_t i = 0; i < matcher.patterns.count; i++)
        if (!matcher.fits[i])
            warn(linker->warnings, "'%s' in `%s` fits no node of the scene", matcher.patterns.texts[i], key);
    free(matcher.fits);
    patterns_free(&matcher.patterns);
    return row;
}

static size_t count_members(const uint32_t *row, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += count_bits(row[i]);
    return count;
}

/* Returns the number of the set that equals the row, which is added if there is none. */
static uint32_t find_or_add(struct model *model, const uint32_t *row)
{
    size_t size = link_set_size(model->instance_count), bytes = size * sizeof *row;
    if (count_members(row, size) == model->instance_count + 1)
        return ALL_SURFACES;
    for (uint32_t i = 0; i < model->link_set_count; i++)
        if (memcmp(model->link_sets + i * size, row, bytes) == 0)
            return i + 1;
    model->link_sets = reallocate(model->link_sets, model->link_set_count + 1, bytes);
    memcpy(model->link_sets + model->link_set_count * size, row, bytes);
    return ++model->link_set_count;
}

static uint32_t set_of_selection(struct linker *linker, const struct job_selection *selection, const char *key)
{
    if (!job_selection_is_given(selection))
        return ALL_SURFACES;
    json_t *both = json_pack("[O?O?]", selection->only, selection->except);
    char *text = json_dumps(both, JSON_COMPACT);
    if (!json_object_get(linker->known, text)) {
        uint32_t *row = row_of_selection(linker, selection, key);
        json_object_set_new_nocheck(linker->known, text, json_integer(find_or_add(linker->model, row)));
        free(row);
    }
    uint32_t set = (uint32_t)json_integer_value(json_object_get(linker->known, text));
    free(text);
    json_decref(both);
    return set;
}

static bool is_empty(const struct model *model, uint32_t set)
{
    size_t size = link_set_size(model->instance_count);
    return set != ALL_SURFACES && !count_members(model->link_sets + (set - 1) * size, size);
}

bool links_resolve(struct linker *linker, const struct job_links *given, struct light_links *links)
{
    links->receivers = set_of_selection(linker, &given->receivers, "receivers");
    links->blockers = set_of_selection(linker, &given->blockers, "blockers");
    if (is_empty(linker->model, links->blockers))
        links->blockers = NO_SURFACES;
    return linker->model->link_set_count <= MAX_LINK_SETS
           || fail(linker->error, "%s: `receivers` and `blockers` make over %d different sets of objects, the limit",
                   linker->hierarchy->document->path, MAX_LINK_SETS);
}
