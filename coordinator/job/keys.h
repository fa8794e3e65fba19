/* Reads a JSON tree into a struct, as a table of keys describes it. */
#pragma once

#include "coordinator/job/tree.h"

/* What a key's value is, and what it is stored as. */
enum value_kind {
    VALUE_COUNT,  /* uint32_t */
    VALUE_WHOLE,  /* double, with no fraction */
    VALUE_NUMBER, /* float or double */
    VALUE_ANGLE,  /* float or double: degrees in the tree, radians in the struct */
    VALUE_VECTOR, /* as many doubles as the field holds */
    VALUE_COLOUR, /* three doubles; one number is a grey */
    VALUE_SWITCH, /* uint32_t, 0 or 1 */
    VALUE_CHOICE, /* enum choice */
    VALUE_WORD,   /* uint32_t: its index in `words` */
    VALUE_WORDS,  /* uint32_t: a bit for each that is listed */
    VALUE_TEXT,   /* const char *, borrowed from the tree */
    VALUE_TEXTS,  /* const json_t *, borrowed from the tree: a text, or a list of them */
    VALUE_PATH,   /* char *, one of the reader's files */
    VALUE_MAP,    /* a struct, as `keys` describes it */
    VALUE_LIST,   /* an owned array of at most `high` items, each as `keys[0]` describes it */
    VALUE_NAMED,  /* the same, from a map with any keys; an item begins with its key, as a const char * */
    VALUE_HOUR,   /* double: a number of hours, or hours and minutes as in 14:30 */
};

struct job_key {
    const char *name; /* NULL ends a table */
    enum value_kind kind;
    size_t offset, size; /* of its field */
    double low, high;    /* of each number, both allowed */
    bool required;
    const char *const *words; /* ends with NULL */
    const struct job_key *keys;
    size_t count_offset; /* of a list's size_t */
    size_t item_size;    /* of a VALUE_NAMED's items */
    bool may_be_one;     /* whether a list's only item, which is a map, may stand in its place */
    size_t auto_offset;  /* of a bool in a map's field, if `auto` or `off` may stand in its place; else 0 */
    const void *initial; /* of a list's item */
    bool (*check)(const void *value, struct error *error); /* optional; checks the value as a whole */
};

#define FIELD(type, member) offsetof(type, member), sizeof(__typeof__(((type *)0)->member))

struct key_reader {
    const char *source; /* the file's path, which begins each message and which paths are relative to */
    struct source_lines lines;
    char **files; /* owned */
    size_t file_count;
    struct error *error;
};

/* Fills the fields for which the map has a value other than null. `checked` gets a new tree, with each value in its
 * proper type. Strings are borrowed from `map`. After a failure the struct still owns its lists. */
bool keys_read(struct key_reader *reader, const struct job_key *keys, const json_t *map, void *into, json_t **checked);
