/* Parses YAML into a Jansson tree. Every scalar but null stays a string, since only its key determines its type. */
#pragma once

#include <jansson.h>

#include "common/memory.h"

/* Where each value of a tree was written. */
struct source_lines {
    struct source_line *entries;
    size_t count;
};

enum { LINE_UNKNOWN = 0, LINE_OF_OVERRIDE = -1 };

/* Returns the line of a value's key, or of a list's item, counted from 1. */
long lines_find(const struct source_lines *lines, const json_t *value);
void lines_free(struct source_lines *lines);

/* An empty file gives an empty map. `name` is for messages. */
bool tree_parse(const char *name, struct bytes text, json_t **tree, struct source_lines *lines, struct error *error);

/* Applies "KEY=VALUE". Dots in the key lead into maps and lists, and the value is YAML. */
bool tree_override(json_t *tree, const char *assignment, struct source_lines *lines, struct error *error);
