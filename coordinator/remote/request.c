#include "coordinator/remote/request.h"

#include <string.h>

enum { SHORTEST_HASH = 32, LONGEST_HASH = 128 }; /* hexadecimal digits */

/* No part may be empty or begin with a dot, which keeps the file inside the workspace and out of REMOTE_STATE. */
static bool is_plain_path(const char *path)
{
    return *path && !strchr("./", *path) && !strstr(path, "/.") && !strstr(path, "//") && path[strlen(path) - 1] != '/';
}

static bool is_block(const json_t *block)
{
    const char *hash = block_hash(block);
    size_t digits = hash ? strspn(hash, "0123456789abcdef") : 0;
    return digits >= SHORTEST_HASH && digits <= LONGEST_HASH && !hash[digits] && block_size(block) > 0
           && block_size(block) <= LARGEST_BLOCK;
}

static bool check_file(const char *path, const json_t *blocks, struct error *error)
{
    if (!is_plain_path(path))
        return fail(error, "'%s' cannot be sent: a path must be relative, with no part that begins with a dot", path);
    bool sound = json_is_array(blocks);
    for (size_t i = 0; i < json_array_size(blocks); i++)
        sound &= is_block(json_array_get(blocks, i));
    return sound || fail(error, "the request needs a list of [hash, size] for '%s'", path);
}

static bool check_request(const struct request *request, struct error *error)
{
    bool has_words = json_array_size(request->command) > 0;
    for (size_t i = 0; i < json_array_size(request->command); i++)
        has_words &= json_is_string(json_array_get(request->command, i));
    if (!has_words || !*request->workspace || (request->files && !json_is_object(request->files)))
        return fail(error, "the request needs a workspace, a command as a list of strings, and files as an object");
    if (request->fetch && request_bakes(request))
        return fail(error, "a bake stays on the host; fetch an export of it");
    if (request->files && !request_bakes(request))
        return fail(error, "files are sent only for `bake` and `submit`");
    const char *path;
    const json_t *blocks;
    json_object_foreach (request->files, path, blocks) {
        if (!check_file(path, blocks, error))
            return false;
    }
    return true;
}

bool request_parse(json_t *json, struct request *request, struct error *error)
{
    *request = (struct request){.json = json};
    json_error_t fault;
    if (json_unpack_ex(json, &fault, JSON_STRICT, "{s:s, s:o, s?o, s?b}", "workspace", &request->workspace, "command",
                       &request->command, "files", &request->files, "fetch", &request->fetch))
        return fail(error, "the request is not understood: %s", fault.text);
    return check_request(request, error);
}

bool request_bakes(const struct request *request)
{
    const char *name = json_string_value(json_array_get(request->command, 0));
    return strcmp(name, "bake") == 0 || strcmp(name, "submit") == 0;
}
