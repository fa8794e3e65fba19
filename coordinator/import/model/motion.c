/* Finds the nodes that move. Exporters often key every node, so a channel counts only if its values change. */
#include <string.h>

#include "coordinator/import/model/hierarchy.h"

enum { DEFORMED = 1, CARRIED = 2 };

/* Returns the channel's node, or NONE, and gives its property. KHR_animation_pointer writes the two as
 * "/nodes/3/rotation". */
static uint32_t target_of(const struct hierarchy *hierarchy, const json_t *channel, const char **property)
{
    static const char opening[] = "/nodes/";
    const char *pointer = gltf_text(channel, "target/extensions/KHR_animation_pointer/pointer", "");
    *property = gltf_text(channel, "target/path", "");
    if (strncmp(pointer, opening, sizeof opening - 1) != 0)
        return gltf_get(channel, "target/node") ? gltf_size(channel, "target/node") : NONE;
    char *end;
    size_t node = strtoul(pointer + sizeof opening - 1, &end, 10);
    *property = end + (*end == '/');
    return node < hierarchy->count ? node : NONE;
}

/* Whether any key differs from the first by more than rounding does. A key of a spline has tangents, and one of morph
 * weights has a value for each target. */
static bool keys_differ(const struct elements *values, size_t key_count)
{
    size_t per_key = key_count ? values->count / key_count : 0;
    for (size_t i = per_key; per_key && i < values->count; i++)
        for (uint32_t component = 0; component < values->width; component++) {
            double first = elements_value(values, i % per_key, component);
            if (fabs(elements_value(values, i, component) - first) > 1e-5 + 2e-7 * fabs(first))
                return true;
        }
    return false;
}

static bool mark_channel(const struct hierarchy *hierarchy, const json_t *animation, const json_t *channel,
                         uint8_t *marks, struct error *error)
{
    const struct document *document = hierarchy->document;
    const json_t *sampler = json_array_get(json_object_get(animation, "samplers"), gltf_size(channel, "sampler"));
    const char *property;
    uint32_t node = target_of(hierarchy, channel, &property);
    bool carries =
        strcmp(property, "translation") == 0 || strcmp(property, "rotation") == 0 || strcmp(property, "scale") == 0;
    uint8_t mark = carries ? CARRIED : strncmp(property, "weights", 7) == 0 ? DEFORMED : 0;
    if (node == NONE || !sampler || !(mark & ~marks[node]))
        return true;
    struct elements values;
    if (!accessor_read(document, gltf_size(sampler, "output"), &values, error))
        return false;
    if (keys_differ(&values, gltf_size(gltf_follow(document, "accessors", sampler, "input"), "count")))
        marks[node] |= mark;
    free(values.bytes.data);
    return true;
}

bool motion_find(const struct hierarchy *hierarchy, bool *moves, struct error *error)
{
    uint8_t *marks = allocate(hierarchy->count, 1);
    bool found = true;
    for (size_t index = 0; index < gltf_count(hierarchy->document, "animations"); index++) {
        const json_t *animation = gltf_item(hierarchy->document, "animations", index), *channel;
        size_t i;
        json_array_foreach (json_object_get(animation, "channels"), i, channel)
            found = found && mark_channel(hierarchy, animation, channel, marks, error);
    }
    for (size_t i = 0; i < hierarchy->count; i++) {
        uint32_t index = hierarchy->order[i];
        const struct node *node = &hierarchy->nodes[index];
        if (gltf_get(node->json, "extras/" EXTRA_MOVES))
            marks[index] |= CARRIED;
        if (node->parent != NONE)
            marks[index] |= marks[node->parent] & CARRIED;
        moves[index] = marks[index] || json_object_get(node->json, "skin");
    }
    free(marks);
    return found;
}
