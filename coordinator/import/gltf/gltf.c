#include "coordinator/import/gltf/gltf.h"

#include <string.h>

const char *const gltf_view_keys[] = {"bufferView", "values", "arrayOffsets", "stringOffsets", NULL};

json_t *gltf_get(const json_t *object, const char *path)
{
    size_t length = strcspn(path, "/");
    json_t *value = json_object_getn(object, path, length);
    return value && path[length] ? gltf_get(value, path + length + 1) : value;
}

double gltf_number(const json_t *object, const char *path, double otherwise)
{
    const json_t *value = gltf_get(object, path);
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

size_t gltf_size(const json_t *object, const char *path)
{
    return json_integer_value(gltf_get(object, path));
}

const char *gltf_text(const json_t *object, const char *path, const char *otherwise)
{
    const char *text = json_string_value(gltf_get(object, path));
    return text && *text ? text : otherwise;
}

void gltf_numbers(const json_t *object, const char *path, double *numbers, size_t count)
{
    const json_t *list = gltf_get(object, path);
    for (size_t i = 0; i < count && i < json_array_size(list); i++)
        numbers[i] = json_number_value(json_array_get(list, i));
}

void gltf_set_size(json_t *object, const char *key, size_t size)
{
    json_object_set_new(object, key, json_integer((json_int_t)size));
}

json_t *gltf_item(const struct document *document, const char *list, size_t index)
{
    return json_array_get(gltf_get(document->root, list), index);
}

json_t *gltf_follow(const struct document *document, const char *list, const json_t *object, const char *path)
{
    const json_t *index = gltf_get(object, path);
    return json_is_integer(index) ? gltf_item(document, list, json_integer_value(index)) : NULL;
}

size_t gltf_count(const struct document *document, const char *list)
{
    return json_array_size(gltf_get(document->root, list));
}

json_int_t gltf_append(json_t *object, const char *list, json_t *item)
{
    if (!json_is_array(json_object_get(object, list)))
        json_object_set_new(object, list, json_array());
    json_t *items = json_object_get(object, list);
    json_array_append_new(items, item);
    return (json_int_t)json_array_size(items) - 1;
}

json_t *gltf_entry(const json_t *object, const char *key, size_t index)
{
    return json_array_get(json_object_get(object, key), index);
}

json_t *gltf_extension(const json_t *object, const char *name)
{
    return json_object_get(json_object_get(object, "extensions"), name);
}

void gltf_merge(json_t *object, json_t *addition)
{
    json_object_update_recursive(object, addition);
    json_decref(addition);
}

bool gltf_uses(const json_t *root, const char *extension)
{
    size_t i;
    json_t *used;
    json_array_foreach (json_object_get(root, "extensionsUsed"), i, used)
        if (json_is_string(used) && strcmp(json_string_value(used), extension) == 0)
            return true;
    return false;
}

void gltf_extend(json_t *root, json_t *object, const char *name, json_t *value)
{
    gltf_merge(object, json_pack("{s{so}}", "extensions", name, value));
    if (!gltf_uses(root, name))
        gltf_append(root, "extensionsUsed", json_string(name));
}

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    char *ascii = text_format("%s", text);
    for (char *at = ascii; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *gltf_triple(vec3 value)
{
    return json_pack("[fff]", value.x, value.y, value.z);
}

void gltf_remove_extension(json_t *object, const char *name)
{
    json_t *extensions = json_object_get(object, "extensions");
    if (json_object_del(extensions, name) == 0 && !json_object_size(extensions))
        json_object_del(object, "extensions");
}

void gltf_retire_extension(struct document *document, const char *name)
{
    static const char *const lists[] = {"extensionsUsed", "extensionsRequired"};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        json_t *names = json_object_get(document->root, lists[list]);
        for (size_t i = json_array_size(names); i-- > 0;)
            if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
                json_array_remove(names, i);
        if (!json_array_size(names))
            json_object_del(document->root, lists[list]);
    }
}

struct bytes view_bytes(const struct document *document, const json_t *view)
{
    size_t offset = gltf_size(view, "byteOffset"), size = gltf_size(view, "byteLength");
    if (!size || offset > document->binary.size || size > document->binary.size - offset)
        return (struct bytes){0};
    return (struct bytes){document->binary.data + offset, size};
}

void gltf_retire_compression(struct document *document, const char *name)
{
    if (gltf_uses(document->root, name))
        json_object_set_new(document->root, KEY_COMPRESSED, json_true());
    gltf_retire_extension(document, name);
}

bool gltf_is_from_blender(const struct document *document)
{
    return strstr(gltf_text(document->root, "asset/generator", ""), "Blender");
}

const json_t *texture_source(const struct document *document, const json_t *texture)
{
    const json_t *webp = gltf_get(texture, "extensions/EXT_texture_webp/source");
    const json_t *other = webp ? webp : gltf_get(texture, BASIS_SOURCE);
    bool has_plain = json_object_get(gltf_follow(document, "images", texture, "source"), "bufferView");
    return other && !has_plain ? other : json_object_get(texture, "source");
}

json_int_t image_append(struct document *document, struct bytes png)
{
    json_int_t view = document_append_view(document, png.data, png.size);
    return gltf_append(document->root, "images", json_pack("{sI ss}", "bufferView", view, "mimeType", "image/png"));
}
