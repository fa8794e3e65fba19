#include "coordinator/job/keys.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "coordinator/job/light_groups.h"

enum { MAX_FILES = 4096, LONGEST_KEY = 64 };

/* A value that is being read, and its path from the root, for messages. */
struct key_path {
    struct key_reader *reader;
    const struct key_path *parent;
    const char *name; /* NULL for a list's item */
    size_t index;
    const json_t *value;
};

static void print_key_path(FILE *text, const struct key_path *location)
{
    if (location->parent->parent) {
        print_key_path(text, location->parent);
        fputc('.', text);
    }
    if (location->name)
        fputs(location->name, text);
    else
        fprintf(text, "%zu", location->index);
}

/* Puts the file, line and key before the error's message. Returns NULL. */
static json_t *prefix_location(const struct key_path *location)
{
    const struct key_reader *reader = location->reader;
    long line = LINE_UNKNOWN;
    for (const struct key_path *at = location; at->parent && line == LINE_UNKNOWN; at = at->parent)
        line = lines_find(&reader->lines, at->value);
    char opening[sizeof reader->error->message] = "";
    FILE *text = fmemopen(opening, sizeof opening - 1, "w");
    if (line == LINE_OF_OVERRIDE)
        fputs("--set ", text);
    else if (line == LINE_UNKNOWN)
        fprintf(text, "%s: ", reader->source);
    else
        fprintf(text, "%s:%ld: ", reader->source, line);
    if (location->parent)
        print_key_path(text, location);
    fclose(text);
    error_set(reader->error, FAULT_INPUT, "%s%s%s", opening, location->parent ? ": " : "", reader->error->message);
    return NULL;
}

#define refuse(location, ...) \
    (error_set((location)->reader->error, FAULT_INPUT, __VA_ARGS__), prefix_location(location))

/* Refuses a value for not being what `wanted` describes, and frees that. */
static json_t *want(const struct key_path *location, char *wanted)
{
    const char *text = json_string_value(location->value);
    char *dump = text ? NULL : json_dumps(location->value, JSON_ENCODE_ANY);
    if (text && !*text)
        refuse(location, "has no value; give it %s", wanted);
    else
        refuse(location, "must be %s, not '%.80s'", wanted, text ? text : dump);
    free(dump);
    free(wanted);
    return NULL;
}

/* Returns "a, b or c" for names that lie `stride` bytes apart and end with NULL. */
static char *list_names(const char *const *names, size_t stride)
{
    char *list = text_format("%s", *names);
    for (const char *at = (const char *)names + stride; *(const char *const *)at; at += stride) {
        bool last = !*(const char *const *)(at + stride);
        char *longer = text_format("%s%s%s", list, last ? " or " : ", ", *(const char *const *)at);
        free(list);
        list = longer;
    }
    return list;
}

/* Returns the Levenshtein distance, ignoring case. `known` is one of the schema's keys. */
static size_t edit_distance(const char *typed, const char *known)
{
    size_t row[LONGEST_KEY + 1], length = strlen(known);
    assert(length <= LONGEST_KEY);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (strncasecmp(typed, known + j - 1, 1) != 0);
            size_t skipped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < skipped ? replaced : skipped;
        }
    }
    return row[length];
}

static json_t *refuse_key(const struct key_path *location, const struct job_key *keys)
{
    const char *meant = NULL;
    size_t best_distance = strlen(location->name) < 5 ? 2 : 2 + strlen(location->name) / 4;
    for (const struct job_key *key = keys; key->name; key++) {
        size_t distance = edit_distance(location->name, key->name);
        if (distance < best_distance) {
            best_distance = distance;
            meant = key->name;
        }
    }
    if (meant)
        return refuse(location, "unknown key; did you mean '%s'?", meant);
    char *known = list_names(&keys->name, sizeof *keys);
    refuse(location, "unknown key; here it may be %s", known);
    free(known);
    return NULL;
}

/* Reads a decimal number, or a ratio such as 16/9. Anything else gives NaN. */
static double number_of(const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text)
        return json_is_number(value) ? json_number_value(value) : NAN;
    if (!*text || text[strspn(text, "0123456789+-.eE/")])
        return NAN;
    char *end;
    double number = strtod(text, &end);
    if (end > text && *end == '/')
        number /= strtod(end + 1, &end);
    return *end ? NAN : number;
}

static double hours_of(const json_t *value)
{
    const char *text = json_string_value(value), *colon = text ? strchr(text, ':') : NULL;
    if (!colon)
        return number_of(value);
    bool sound = text + strspn(text, "0123456789") == colon && strspn(colon + 1, "0123456789") == 2 && !colon[3];
    return sound && colon[1] < '6' ? strtod(text, NULL) + strtod(colon + 1, NULL) / 60 : NAN;
}

static json_t *read_number(const struct key_path *location, const struct job_key *key, void *field)
{
    double number = key->kind == VALUE_HOUR ? hours_of(location->value) : number_of(location->value);
    bool whole = key->kind == VALUE_COUNT || key->kind == VALUE_WHOLE;
    if (!(number >= key->low && number <= key->high) || (whole && number != floor(number)))
        return want(location, text_format("a %snumber%s from %.10g to %.10g", whole ? "whole " : "",
                                          key->kind == VALUE_ANGLE ? " of degrees" : "", key->low, key->high));
    double stored = key->kind == VALUE_ANGLE ? number * M_PI / 180 : number;
    if (key->kind == VALUE_COUNT)
        *(uint32_t *)field = (uint32_t)stored;
    else if (key->size == sizeof(float))
        *(float *)field = (float)stored;
    else
        *(double *)field = stored;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

static json_t *read_vector(const struct key_path *location, const struct job_key *key, double *field)
{
    size_t width = key->size / sizeof *field;
    if (key->kind == VALUE_COLOUR && !json_is_array(location->value)) {
        json_t *grey = read_number(location, key, field);
        field[1] = field[2] = field[0];
        return grey;
    }
    if (json_array_size(location->value) != width)
        return want(location, text_format("a list of %zu numbers, in [brackets] with commas between", width));
    json_t *checked = json_array();
    for (size_t i = 0; i < width; i++) {
        struct key_path item = {location->reader, location, NULL, i, json_array_get(location->value, i)};
        if (json_array_append_new(checked, read_number(&item, key, field + i)) != 0) {
            json_decref(checked);
            return NULL;
        }
    }
    return checked;
}

static uint32_t find_word(const json_t *value, const char *const *words)
{
    for (uint32_t i = 0; json_is_string(value) && words[i]; i++)
        if (strcasecmp(json_string_value(value), words[i]) == 0)
            return i;
    return NONE;
}

/* 1 and 0 are accepted too, since Blender writes boolean custom properties that way. */
static json_t *read_switch(const struct key_path *location, const struct job_key *key, uint32_t *field)
{
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on", NULL};
    static const char *const automatic[] = {"auto", NULL};
    if (key->kind == VALUE_CHOICE && find_word(location->value, automatic) == 0) {
        *field = CHOICE_AUTO;
        return json_string("auto");
    }
    uint32_t word = find_word(location->value, spellings);
    double on = json_is_boolean(location->value) ? json_is_true(location->value)
                : word != NONE                   ? word % 2
                                                 : number_of(location->value);
    if (on != 0 && on != 1)
        return want(location, text_format("true or false"));
    *field = key->kind == VALUE_SWITCH ? on == 1 : on == 1 ? CHOICE_ON : CHOICE_OFF;
    return json_boolean(on == 1);
}

static json_t *read_word(const struct key_path *location, const struct job_key *key, uint32_t *field)
{
    *field = find_word(location->value, key->words);
    return *field == NONE ? want(location, list_names(key->words, sizeof *key->words))
                          : json_string(key->words[*field]);
}

static bool is_blank(const json_t *value)
{
    return json_is_string(value) && !json_string_length(value);
}

/* A single word may be given without a list round it. */
static json_t *read_words(const struct key_path *location, const struct job_key *key, uint32_t *field)
{
    bool listed = json_is_array(location->value);
    for (size_t i = 0; i < (listed ? json_array_size(location->value) : !is_blank(location->value)); i++) {
        struct key_path item = {location->reader, location, NULL, i, json_array_get(location->value, i)};
        uint32_t word;
        json_decref(read_word(listed ? &item : location, key, &word));
        if (word == NONE)
            return NULL;
        assert(word < 32);
        *field |= 1u << word;
    }
    json_t *checked = json_array();
    for (uint32_t word = 0; key->words[word]; word++)
        if (*field >> word & 1)
            json_array_append_new(checked, json_string(key->words[word]));
    return checked;
}

static json_t *read_text(const struct key_path *location, const char **field)
{
    *field = json_string_value(location->value);
    if (!*field || !**field)
        return want(location, text_format("a name, in quotes if it has brackets"));
    return json_incref((json_t *)location->value); /* Sharing the object keeps the text alive. */
}

static json_t *read_texts(const struct key_path *location, const json_t **field)
{
    bool listed = json_is_array(location->value);
    for (size_t i = 0; i < (listed ? json_array_size(location->value) : 1); i++) {
        struct key_path item = {location->reader, location, NULL, i, json_array_get(location->value, i)};
        json_t *checked = read_text(listed ? &item : location, &(const char *){NULL});
        if (!checked)
            return NULL;
        json_decref(checked);
    }
    *field = location->value;
    return json_incref((json_t *)location->value);
}

static json_t *read_path(const struct key_path *location, char **field)
{
    struct key_reader *reader = location->reader;
    const char *written;
    if (reader->file_count == MAX_FILES)
        return refuse(location, "a job may name %d files", MAX_FILES);
    json_t *checked = read_text(location, &written);
    if (!checked)
        return NULL;
    char *path = path_beside(reader->source, written);
    for (char *slash = path + strlen(path) - strlen(written); (slash = strchr(slash, '\\'));)
        *slash = '/';
    size_t i = 0;
    while (i < reader->file_count && strcmp(reader->files[i], path) != 0)
        i++;
    if (i == reader->file_count)
        APPEND(reader->files, reader->file_count, path);
    else
        free(path);
    *field = reader->files[i];
    return checked;
}

static json_t *read_value(const struct key_path *location, const struct job_key *key, void *holder);

static bool read_pairs(const struct key_path *location, const struct job_key *keys, void *holder, json_t *checked)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)location->value, name, value) {
        struct key_path pair = {location->reader, location, name, 0, value};
        const struct job_key *key = keys;
        while (key->name && strcmp(key->name, name) != 0)
            key++;
        if (!key->name)
            return refuse_key(&pair, keys);
        if (!json_is_null(value) && json_object_set_new(checked, name, read_value(&pair, key, holder)) != 0)
            return false;
    }
    for (const struct job_key *key = keys; key->name; key++)
        if (key->required && !json_object_get(checked, key->name))
            return refuse(location, "lacks the key '%s'", key->name);
    return true;
}

static json_t *read_map(const struct key_path *location, const struct job_key *keys, void *holder)
{
    if (!json_is_object(location->value) && !is_blank(location->value))
        return want(location,
                    text_format("keys with values, each as `%s: ...` with a space after the colon", keys->name));
    json_t *checked = json_object();
    if (read_pairs(location, keys, holder, checked))
        return checked;
    json_decref(checked);
    return NULL;
}

/* Gives a list its items, which have their initial values. Returns NULL if they are too many. */
static char *make_items(const struct key_path *location, const struct job_key *key, char *holder, size_t count,
                        size_t size)
{
    if ((double)count > key->high) {
        refuse(location, "has %zu items, and the limit is %.0f", count, key->high);
        return NULL;
    }
    char *items = allocate(count, size);
    memcpy(holder + key->offset, &items, sizeof items);
    memcpy(holder + key->count_offset, &count, sizeof count);
    for (size_t i = 0; key->initial && i < count; i++)
        memcpy(items + i * size, key->initial, size);
    return items;
}

static json_t *read_list(const struct key_path *location, const struct job_key *key, char *holder)
{
    assert(key->keys && key->keys->size);
    size_t count = json_array_size(location->value), size = key->keys->size;
    if (key->may_be_one && !json_is_array(location->value))
        return read_value(location, key->keys, make_items(location, key, holder, 1, size));
    if (!json_is_array(location->value) && !is_blank(location->value))
        return want(location, text_format("a list, with a dash before each item"));
    char *items = make_items(location, key, holder, count, size);
    json_t *checked = items ? json_array() : NULL;
    for (size_t i = 0; items && i < count; i++) {
        struct key_path item = {location->reader, location, NULL, i, json_array_get(location->value, i)};
        if (json_array_append_new(checked, read_value(&item, key->keys, items + i * size)) != 0) {
            json_decref(checked);
            return NULL;
        }
    }
    return checked;
}

/* The item's name is borrowed from `checked`. */
static bool read_named_item(const struct key_path *pair, const struct job_key *key, char *item, json_t *checked)
{
    if (!name_check(pair->name, pair->reader->error))
        return prefix_location(pair);
    if (json_object_set_new(checked, pair->name, read_value(pair, key->keys, item)) != 0)
        return false;
    *(const char **)item = json_object_iter_key(json_object_iter_at(checked, pair->name));
    return true;
}

static json_t *read_named(const struct key_path *location, const struct job_key *key, char *holder)
{
    if (!json_is_object(location->value) && !is_blank(location->value) && !json_is_null(location->value))
        return want(location, text_format("names with values, each as `name: ...` with a space after the colon"));
    char *item = make_items(location, key, holder, json_object_size(location->value), key->item_size);
    if (!item)
        return NULL;
    const char *name;
    json_t *checked = json_object(), *value;
    json_object_foreach ((json_t *)location->value, name, value) {
        if (!read_named_item(&(struct key_path){location->reader, location, name, 0, value}, key, item, checked)) {
            json_decref(checked);
            return NULL;
        }
        item += key->item_size;
    }
    return checked;
}

static json_t *read_auto(const struct key_path *location, const struct job_key *key, char *field)
{
    static const char *const words[] = {"auto", "off", NULL};
    uint32_t word = find_word(location->value, words);
    if (word == NONE)
        return want(location,
                    text_format("auto, off, or keys with values, each as `%s: ...` with a space after the colon",
                                key->keys->name));
    *(bool *)(field + key->auto_offset) = word == 0;
    return json_string(words[word]);
}

static json_t *read_kind(const struct key_path *location, const struct job_key *key, void *holder)
{
    void *field = (char *)holder + key->offset;
    switch (key->kind) {
    case VALUE_VECTOR:
    case VALUE_COLOUR:
        return read_vector(location, key, field);
    case VALUE_SWITCH:
    case VALUE_CHOICE:
        return read_switch(location, key, field);
    case VALUE_WORD:
        return read_word(location, key, field);
    case VALUE_WORDS:
        return read_words(location, key, field);
    case VALUE_TEXT:
        return read_text(location, field);
    case VALUE_TEXTS:
        return read_texts(location, field);
    case VALUE_PATH:
        return read_path(location, field);
    case VALUE_MAP:
        return key->auto_offset && json_is_string(location->value) && !is_blank(location->value)
                   ? read_auto(location, key, field)
                   : read_map(location, key->keys, field);
    case VALUE_LIST:
        return read_list(location, key, holder);
    case VALUE_NAMED:
        return read_named(location, key, holder);
    default:
        return read_number(location, key, field);
    }
}

/* Returns the value in its own type, or NULL with the error set. */
static json_t *read_value(const struct key_path *location, const struct job_key *key, void *holder)
{
    json_t *checked = read_kind(location, key, holder);
    if (!checked || !key->check || key->check((char *)holder + key->offset, location->reader->error))
        return checked;
    json_decref(checked);
    return prefix_location(location);
}

bool keys_read(struct key_reader *reader, const struct job_key *keys, const json_t *map, void *into, json_t **checked)
{
    *checked = read_map(&(struct key_path){.reader = reader, .value = map}, keys, into);
    return *checked;
}
