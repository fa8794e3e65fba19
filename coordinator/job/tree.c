#include "coordinator/job/tree.h"

#include <stdint.h>
#include <string.h>
#include <yaml.h>

enum { MAX_DEPTH = 16, MAX_VALUES = 8 << 20, LONGEST_SCALAR = 4096, MAX_ALIASED_BYTES = 64 << 20 };

struct source_line {
    json_t *value; /* a reference, so that no other value can take its address */
    long number;
};

struct job_parser {
    yaml_parser_t yaml;
    yaml_event_t event; /* the latest */
    const char *name;
    struct bytes text;
    bool override; /* the text is a value given to --set */
    json_t *anchors;
    size_t aliased_bytes;
    struct source_lines *lines;
    struct error *error;
};

long lines_find(const struct source_lines *lines, const json_t *value)
{
    for (size_t i = lines->count; i-- > 0;)
        if (lines->entries[i].value == value)
            return lines->entries[i].number;
    return LINE_UNKNOWN;
}

void lines_free(struct source_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        json_decref(lines->entries[i].value);
    free(lines->entries);
    *lines = (struct source_lines){0};
}

static json_t *written_at(struct source_lines *lines, long number, json_t *value)
{
    if (!json_is_null(value)) /* All nulls are one object. */
        APPEND(lines->entries, lines->count, (struct source_line){json_incref(value), number});
    return value;
}

static long current_line(const struct job_parser *parser)
{
    return parser->override ? LINE_OF_OVERRIDE : (long)parser->event.start_mark.line + 1;
}

/* Puts the file and line, or the --set, before the error's message. */
static bool prefix_location(const struct job_parser *parser, long line)
{
    if (parser->override)
        return fail(parser->error, "--set %s: %s", parser->name, parser->error->message);
    return fail(parser->error, "%s:%ld: %s", parser->name, line, parser->error->message);
}

#define refuse(parser, line, ...) (error_set((parser)->error, FAULT_INPUT, __VA_ARGS__), prefix_location(parser, line))

static bool refuse_bytes(const struct job_parser *parser)
{
    long line = 1;
    for (size_t i = 0; i < parser->yaml.problem_offset && i < parser->text.size; i++)
        line += parser->text.data[i] == '\n';
    return refuse(parser, line,
                  "%s; a job is text, saved as UTF-8, and a scene ends in .glb, .gltf, .obj, .fbx or .ply",
                  parser->yaml.problem);
}

static bool holds(struct bytes text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part));
}

/* Guesses the cause of a syntax error. libyaml only says where it gave up, which in text pasted from a web page may
 * be well after the cause. */
static const char *remedy(const char *problem, struct bytes text)
{
    if (holds(text, "{\\rtf"))
        return "; the file is rich text, so save it as plain text";
    if (holds(text, "\xc2\xa0"))
        return "; the file has no-break spaces, which YAML takes for letters, so type them again as spaces";
    if (holds(text, "```"))
        return "; remove the lines of ```";
    if (holds(text, " //") || holds(text, "\n//") || (text.size >= 2 && memcmp(text.data, "//", 2) == 0))
        return "; a comment starts with #, not //";
    if (strstr(problem, "Unicode character escape"))
        return "; write the character itself, in UTF-8, and not as a pair of \\u escapes";
    if (strstr(problem, "escape") || strstr(problem, "hexdecimal"))
        return "; write paths with / or in 'single quotes'";
    if (strstr(problem, "tab") || strstr(problem, "cannot start any token"))
        return "; indent with spaces, not tabs, and quote a value that starts with a symbol";
    if (strstr(problem, "alphabetic or numeric"))
        return "; put a pattern that starts with * in quotes";
    return "; check the indentation, colons and brackets here and just above";
}

/* Returns a line of the text, counted from 0, from its first character that is not a blank. */
static struct bytes line_of(struct bytes text, size_t number)
{
    size_t start = 0, end;
    for (; start < text.size && (number || text.data[start] == ' ' || text.data[start] == '\t'); start++)
        number -= text.data[start] == '\n';
    for (end = start; end < text.size && text.data[end] != '\n';)
        end++;
    return (struct bytes){text.data + start, end - start};
}

static bool opens_a_map(struct bytes line)
{
    return line.size && line.data[0] == '{';
}

/* An item that is pasted into a list needs a dash if the list is written in lines, and must have none in brackets. */
static const char *dash_remedy(const yaml_parser_t *yaml, struct bytes text)
{
    const char *context = yaml->context ? yaml->context : "";
    struct bytes line = line_of(text, yaml->problem_mark.line);
    if (strstr(context, "flow") && holds(line, "- {"))
        return "; remove the dash, since items inside [ ] are separated by commas";
    if (strstr(context, "simple key") ? opens_a_map(line_of(text, yaml->context_mark.line))
                                      : strstr(context, "block") && opens_a_map(line))
        return "; an item of a list starts with a dash and a space, in line with the other items' dashes";
    return NULL;
}

static bool advance(struct job_parser *parser)
{
    yaml_event_delete(&parser->event);
    if (yaml_parser_parse(&parser->yaml, &parser->event))
        return true;
    if (!parser->yaml.problem)
        return fail_system(parser->error, "%s: out of memory", parser->name);
    if (parser->yaml.error == YAML_READER_ERROR)
        return refuse_bytes(parser);
    const char *of_dash = dash_remedy(&parser->yaml, parser->text);
    return refuse(parser, (long)parser->yaml.problem_mark.line + 1, "%s%s", parser->yaml.problem,
                  of_dash ? of_dash : remedy(parser->yaml.problem, parser->text));
}

static bool parse_value(struct job_parser *parser, unsigned depth, long line, json_t **value);

/* Web pages and word processors replace YAML's punctuation with lookalikes. Returns the name of one that the text
 * starts or ends with, or NULL. */
static const char *lookalike_at_edge(const char *text, size_t length)
{
    static const char *const lookalikes[][2] = {{"\u00a0", "a no-break space"},  {"\u200b", "a zero-width space"},
                                                {"\ufeff", "a byte-order mark"}, {"\u2018", "a curly quote"},
                                                {"\u201c", "a curly quote"},     {"\u2013", "a long dash"},
                                                {"\u2212", "a long dash"}};
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        const char *mark = lookalikes[i][0];
        size_t size = strlen(mark);
        if (length >= size && (strncmp(text, mark, size) == 0 || strcmp(text + length - size, mark) == 0))
            return lookalikes[i][1];
    }
    return NULL;
}

static bool is_plain(const struct job_parser *parser)
{
    return parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static bool scalar_text(const struct job_parser *parser, const char **text)
{
    *text = (const char *)parser->event.data.scalar.value;
    size_t length = parser->event.data.scalar.length;
    if (length > LONGEST_SCALAR || strlen(*text) != length)
        return refuse(parser, current_line(parser), "a value is over %d bytes long, or holds a zero byte",
                      LONGEST_SCALAR);
    const char *lookalike = is_plain(parser) ? lookalike_at_edge(*text, length) : NULL;
    return !lookalike
           || refuse(parser, current_line(parser),
                     "'%.80s' has %s, which YAML takes for a letter; type it again, or put a name that has one in "
                     "'plain quotes'",
                     *text, lookalike);
}

static bool parse_scalar(struct job_parser *parser, json_t **value)
{
    const char *text;
    if (!scalar_text(parser, &text))
        return false;
    *value =
        is_plain(parser) && (strcasecmp(text, "null") == 0 || strcmp(text, "~") == 0) ? json_null() : json_string(text);
    return *value || refuse(parser, current_line(parser), "a value is not valid Unicode");
}

/* An alias is copied, so that --set changes only one place. The copies' size is limited, which stops aliases of
 * aliases from exhausting memory. */
static bool parse_alias(struct job_parser *parser, json_t **value)
{
    const char *anchor = (const char *)parser->event.data.alias.anchor;
    const json_t *original = json_object_get(parser->anchors, anchor);
    if (!original)
        return refuse(parser, current_line(parser),
                      "no anchor &%s stands above; put a pattern that starts with * in quotes", anchor);
    parser->aliased_bytes += 8 * json_dumpb(original, NULL, 0, JSON_ENCODE_ANY);
    if (parser->aliased_bytes > MAX_ALIASED_BYTES)
        return refuse(parser, current_line(parser), "aliases expand to over %d MiB", MAX_ALIASED_BYTES >> 20);
    *value = json_deep_copy(original);
    return true;
}

static bool parse_list(struct job_parser *parser, unsigned depth, json_t *list)
{
    while (advance(parser)) {
        if (parser->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        json_t *item;
        if (!parse_value(parser, depth + 1, current_line(parser), &item))
            return false;
        json_array_append_new(list, item);
    }
    return false;
}

static bool parse_pair(struct job_parser *parser, unsigned depth, json_t *map)
{
    long line = current_line(parser);
    const char *text;
    if (parser->event.type != YAML_SCALAR_EVENT)
        return refuse(parser, line, "a key must be a word");
    if (!scalar_text(parser, &text))
        return false;
    if (json_object_get(map, text))
        return refuse(parser, line, "'%s' is given twice; keep one", text);
    char *key = text_format("%s", text);
    json_t *value;
    bool parsed = advance(parser) && parse_value(parser, depth + 1, line, &value);
    if (parsed && json_object_set_new(map, key, value) != 0)
        parsed = refuse(parser, line, "a key is not valid Unicode");
    free(key);
    return parsed;
}

/* Applies YAML's merge key. "<<" gives a map, or a list of maps, whose keys fill in those that are missing. */
static void merge_into(json_t *map)
{
    json_t *merged = json_incref(json_object_get(map, "<<"));
    bool sound = json_is_array(merged) || json_object_update_missing(map, merged) == 0;
    for (size_t i = 0; sound && i < json_array_size(merged); i++)
        sound = json_object_update_missing(map, json_array_get(merged, i)) == 0;
    if (sound)
        json_object_del(map, "<<");
    json_decref(merged);
}

static bool parse_map(struct job_parser *parser, unsigned depth, json_t *map)
{
    while (advance(parser)) {
        if (parser->event.type == YAML_MAPPING_END_EVENT) {
            merge_into(map);
            return true;
        }
        if (!parse_pair(parser, depth, map))
            return false;
    }
    return false;
}

static const char *anchor_of(const yaml_event_t *event)
{
    return (const char *)(event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
                          : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                          : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                                     : NULL);
}

/* Parses the value that starts with the current event. */
static bool parse_value(struct job_parser *parser, unsigned depth, long line, json_t **value)
{
    *value = NULL;
    if (depth > MAX_DEPTH || parser->lines->count >= MAX_VALUES)
        return refuse(parser, line, "a job may nest %d deep and hold %d values", MAX_DEPTH, MAX_VALUES);
    char *anchor = anchor_of(&parser->event) ? text_format("%s", anchor_of(&parser->event)) : NULL;
    yaml_event_type_t type = parser->event.type;
    bool parsed = type == YAML_SCALAR_EVENT           ? parse_scalar(parser, value)
                  : type == YAML_ALIAS_EVENT          ? parse_alias(parser, value)
                  : type == YAML_SEQUENCE_START_EVENT ? parse_list(parser, depth, *value = json_array())
                                                      : parse_map(parser, depth, *value = json_object());
    if (parsed && anchor)
        json_object_set(parser->anchors, anchor, *value);
    free(anchor);
    if (parsed)
        written_at(parser->lines, line, *value);
    else
        json_decref(*value);
    return parsed;
}

static bool advance_twice(struct job_parser *parser)
{
    return advance(parser) ? advance(parser) : false;
}

/* The value is NULL for a stream with no document. */
static bool parse_stream(struct job_parser *parser, json_t **value)
{
    *value = NULL;
    if (!advance_twice(parser))
        return false;
    if (parser->event.type == YAML_STREAM_END_EVENT)
        return true;
    json_t *document;
    if (!advance(parser) || !parse_value(parser, 0, current_line(parser), &document))
        return false;
    bool alone = advance_twice(parser)
                 && (parser->event.type == YAML_STREAM_END_EVENT
                     || refuse(parser, current_line(parser), "a second document starts here; a file holds one job"));
    if (alone)
        *value = document;
    else
        json_decref(document);
    return alone;
}

static bool parse(struct job_parser parser, json_t **value)
{
    if (!yaml_parser_initialize(&parser.yaml))
        return fail_system(parser.error, "%s: out of memory", parser.name);
    yaml_parser_set_input_string(&parser.yaml, parser.text.data, parser.text.size);
    parser.anchors = json_object();
    bool parsed = parse_stream(&parser, value);
    json_decref(parser.anchors);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    return parsed;
}

bool tree_parse(const char *name, struct bytes text, json_t **tree, struct source_lines *lines, struct error *error)
{
    if (!parse((struct job_parser){.name = name, .text = text, .lines = lines, .error = error}, tree))
        return false;
    if (!*tree)
        *tree = json_object();
    return true;
}

/* Puts a value under a map's key or a list's index, which may be the one after its last. Takes the reference. */
static bool put(json_t *holder, const char *key, json_t *value)
{
    if (!json_is_array(holder))
        return json_object_set_new(holder, key, value) == 0;
    char *end;
    size_t index = strtoul(key, &end, 10);
    if (*end || index != json_array_size(holder))
        return json_array_set_new(holder, *end ? SIZE_MAX : index, value) == 0;
    return json_array_append_new(holder, value) == 0;
}

static bool is_index(const char *key)
{
    return *key && !key[strspn(key, "0123456789")];
}

/* Follows the parts of a dotted key, creates those that are missing, and puts the value at the end. Takes the
 * reference. */
static bool put_along(json_t *holder, char *parts, json_t *value, struct source_lines *lines)
{
    const char *separators = ".[]";
    char *rest, *key = strtok_r(parts, separators, &rest);
    for (unsigned depth = 0; key && depth < MAX_DEPTH; depth++) {
        char *next = strtok_r(NULL, separators, &rest);
        if (!next)
            return put(holder, key, value);
        json_t *inner = is_index(key) ? json_array_get(holder, strtoul(key, NULL, 10)) : json_object_get(holder, key);
        if (!json_is_array(inner) && !json_is_object(inner)) {
            inner = written_at(lines, LINE_OF_OVERRIDE, is_index(next) ? json_array() : json_object());
            if (!put(holder, key, inner))
                break;
        }
        holder = inner;
        key = next;
    }
    json_decref(value);
    return false;
}

bool tree_override(json_t *tree, const char *assignment, struct source_lines *lines, struct error *error)
{
    const char *equals = strchr(assignment, '=');
    if (!equals || equals == assignment)
        return fail(error, "--set %s: write it as KEY=VALUE, such as samples=256", assignment);
    struct bytes text = {(unsigned char *)equals + 1, strlen(equals + 1)};
    json_t *value;
    if (!parse((struct job_parser){.name = assignment, .text = text, .override = true, .lines = lines, .error = error},
               &value))
        return false;
    char *key = text_format("%.*s", (int)(equals - assignment), assignment);
    bool placed = put_along(tree, key, value ? value : written_at(lines, LINE_OF_OVERRIDE, json_string("")), lines);
    free(key);
    return placed
           || fail(
               error,
               "--set %s: the job has no such place; a list's items are numbered from 0, as in lights.0.intensity=5",
               assignment);
}
