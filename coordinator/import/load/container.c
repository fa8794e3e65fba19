/* Parses glTF's two containers: plain JSON, and the chunks of a .glb. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "coordinator/import/load/loader.h"

static uint32_t word_at(struct bytes file, size_t offset)
{
    assert(offset + sizeof(uint32_t) <= file.size);
    uint32_t word;
    memcpy(&word, file.data + offset, sizeof word);
    return word;
}

struct bytes without_byte_order_mark(struct bytes text)
{
    return text.size > 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? (struct bytes){text.data + 3, text.size - 3}
                                                                      : text;
}

/* Turns numbers that were parsed as reals back into integers, where that is exact. Takes the reference. */
static json_t *with_integers(json_t *value)
{
    size_t i;
    const char *key;
    json_t *inner;
    json_array_foreach (value, i, inner)
        json_array_set_new(value, i, with_integers(json_incref(inner)));
    json_object_foreach (value, key, inner)
        json_object_set_new(value, key, with_integers(json_incref(inner)));
    double number = json_real_value(value);
    if (!json_is_real(value) || number != floor(number) || fabs(number) > 0x1p53)
        return value;
    json_decref(value);
    return json_integer((json_int_t)number);
}

static bool parse_json(struct loader *loader, struct bytes text)
{
    text = without_byte_order_mark(text);
    json_error_t fault;
    size_t flags = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL; /* Some exporters pad the text with zeros. */
    loader->document->root = json_loadb((char *)text.data, text.size, flags, &fault);
    /* JSON allows integers of any length, such as hashes in extras, but Jansson's have only 63 bits. */
    if (!loader->document->root && json_error_code(&fault) == json_error_numeric_overflow)
        loader->document->root =
            with_integers(json_loadb((char *)text.data, text.size, flags | JSON_DECODE_INT_AS_REAL, &fault));
    if (!loader->document->root)
        return loader_fail(
            loader,
            "is not glTF 2.0 in UTF-8: %s, at line %d, column %d; a scene is a whole .glb, .gltf, .obj, .fbx or .ply",
            fault.text, fault.line, fault.column);
    return true;
}

/* Returns the chunk at the offset, or nothing if it is truncated or of another type. */
static struct bytes chunk_at(struct bytes file, size_t offset, const char type[4])
{
    if (offset + GLB_CHUNK_HEADER_SIZE > file.size || memcmp(file.data + offset + 4, type, 4) != 0
        || word_at(file, offset) > file.size - offset - GLB_CHUNK_HEADER_SIZE)
        return (struct bytes){0};
    return (struct bytes){file.data + offset + GLB_CHUNK_HEADER_SIZE, word_at(file, offset)};
}

bool container_parse(struct loader *loader, struct bytes file)
{
    if (file.size < GLB_HEADER_SIZE || memcmp(file.data, "glTF", 4) != 0)
        return parse_json(loader, file);
    if (word_at(file, 4) != 2)
        return loader_fail(loader, "is glTF %u; export it as glTF 2.0", word_at(file, 4));
    if (word_at(file, 8) > file.size)
        return loader_fail(loader, "ends after %zu of its %u bytes; copy or export it again", file.size,
                           word_at(file, 8));
    struct bytes text = chunk_at(file, GLB_HEADER_SIZE, "JSON");
    if (!text.data)
        return loader_fail(loader, "does not start with a whole JSON chunk; copy or export it again");
    loader->chunk = chunk_at(file, GLB_HEADER_SIZE + GLB_CHUNK_HEADER_SIZE + text.size, "BIN");
    return parse_json(loader, text);
}
