#include "tests/import/spoil.h"

#include <jansson.h>
#include <string.h>

size_t pick(unsigned short state[3], size_t count)
{
    return nrand48(state) % count;
}

/* A data URI gets another digit. Anything else is replaced. */
static json_t *spoilt(const json_t *value, unsigned short state[3])
{
    static const char *const oddities[] = {"0",          "1",
                                           "2",          "3",
                                           "4",          "5",
                                           "9",          "-1",
                                           "0.5",        "5120",
                                           "5122",       "5125",
                                           "5126",       "4294967295",
                                           "1e39",       "-1e308",
                                           "null",       "true",
                                           "\"\"",       "\"VEC4\"",
                                           "\"SCALAR\"", "\"TRIANGLES\"",
                                           "\"BLEND\"",  "[]",
                                           "[0]",        "{}"};
    const char *text = json_string_value(value);
    if (!text || strncmp(text, "data:", 5) != 0)
        return json_loads(oddities[pick(state, COUNT_OF(oddities))], JSON_DECODE_ANY, NULL);
    char *uri = text_format("%s", text);
    size_t at = pick(state, strlen(uri));
    uri[at] = "ABCDEQgw9+/"[pick(state, 11)];
    json_t *changed = json_string(uri);
    free(uri);
    return changed;
}

static size_t size_of(const json_t *holder)
{
    return json_array_size(holder) + json_object_size(holder);
}

/* Walks down at random, mostly to the bottom. */
static void spoil_within(json_t *holder, unsigned short state[3])
{
    size_t place = pick(state, size_of(holder));
    void *pair = json_object_iter(holder);
    for (size_t i = 0; i < place; i++)
        pair = json_object_iter_next(holder, pair);
    json_t *inner = pair ? json_object_iter_value(pair) : json_array_get(holder, place);
    if (size_of(inner) && pick(state, 12))
        spoil_within(inner, state);
    else if (pair)
        json_object_iter_set_new(holder, pair, spoilt(inner, state));
    else
        json_array_set_new(holder, place, spoilt(inner, state));
}

char *spoil_json(struct bytes text, unsigned short state[3])
{
    json_t *tree = json_loadb((char *)text.data, text.size, 0, NULL);
    char *changed = NULL;
    if (size_of(tree)) {
        spoil_within(tree, state);
        changed = json_dumps(tree, JSON_COMPACT);
    }
    json_decref(tree);
    return changed;
}
