/* A client's request to run one command in a workspace. */
#pragma once

#include <jansson.h>

#include "common/error.h"

enum { REMOTE_PROTOCOL = 1, LARGEST_BLOCK = 16 << 20 };

/* The folder in a workspace that holds all but the client's files and the command's results. */
#define REMOTE_STATE ".remote"

/* The fields point into `json`, which is owned. */
struct request {
    json_t *json;
    const char *workspace;
    json_t *command; /* strings, from the command's name on */
    json_t *files;   /* for each relative path, a list of its blocks as [hash, size]; or NULL */
    int fetch;       /* whether the command gets an output folder, which is sent back */
};

/* Takes the reference to `json`, also on failure. */
bool request_parse(json_t *json, struct request *request, struct error *error);

/* Whether it is a `bake` or a `submit`. */
bool request_bakes(const struct request *request);

static inline const char *block_hash(const json_t *block)
{
    return json_string_value(json_array_get(block, 0));
}

static inline json_int_t block_size(const json_t *block)
{
    return json_integer_value(json_array_get(block, 1));
}
