#include "coordinator/export/tree.h"

#include <string.h>

json_t *tree_item(const json_t *object, const char *key, size_t index)
{
    return json_array_get(json_object_get(object, key), index);
}

json_t *tree_extension(const json_t *object, const char *name)
{
    return json_object_get(json_object_get(object, "extensions"), name);
}

void tree_merge(json_t *object, json_t *addition)
{
    json_object_update_recursive(object, addition);
    json_decref(addition);
}

bool tree_uses(const json_t *root, const char *extension)
{
    size_t i;
    json_t *used;
    json_array_foreach (json_object_get(root, "extensionsUsed"), i, used)
        if (json_is_string(used) && strcmp(json_string_value(used), extension) == 0)
            return true;
    return false;
}

void tree_extend(json_t *root, json_t *object, const char *name, json_t *value)
{
    tree_merge(object, json_pack("{s{so}}", "extensions", name, value));
    if (!tree_uses(root, name))
        gltf_append(root, "extensionsUsed", json_string(name));
}

json_t *tree_triple(vec3 value)
{
    return json_pack("[fff]", value.x, value.y, value.z);
}

/* Whether an original's place was still free. */
static bool claim(struct variants *variants, json_int_t original)
{
    char *key = text_format("%lld", original);
    bool vacant = json_array_get(variants->list, original) && !json_object_get(variants->known, key);
    json_object_set_new(variants->known, key, json_true());
    free(key);
    return vacant;
}

void variants_keep(struct variants *variants, json_int_t original)
{
    claim(variants, original);
}

json_int_t variants_place(struct variants *variants, json_int_t original, json_t *copy)
{
    char *text = json_dumps(copy, JSON_COMPACT | JSON_ENCODE_ANY), *key = text_format("%lld %s", original, text);
    if (!json_object_get(variants->known, key)) {
        bool vacant = claim(variants, original);
        json_int_t index = vacant ? original : (json_int_t)json_array_size(variants->list);
        json_object_set_new(variants->known, key, json_integer(index));
        if (vacant)
            json_array_set(variants->list, index, copy);
        else
            json_array_append(variants->list, copy);
    }
    json_int_t index = json_integer_value(json_object_get(variants->known, key));
    json_decref(copy);
    free(key);
    free(text);
    return index;
}
