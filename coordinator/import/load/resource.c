#include "coordinator/import/load/resource.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "coordinator/import/gltf/rgba_image.h"

enum { LONGEST_PATH = 4096, LARGEST_IMAGE_FILE = 1 << 30 };

bool is_data_uri(const char *uri)
{
    return strncasecmp(uri, "data:", 5) == 0;
}

static bool decode_data_uri(const struct loader *loader, const char *uri, struct bytes *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *text = strstr(uri, ";base64,");
    if (!text)
        return loader_fail(loader, "a data URI is not in base64; export the scene again");
    uint8_t values[256] = {0}; /* each digit's value plus 1 */
    for (size_t i = 0; digits[i]; i++)
        values[(uint8_t)digits[i]] = i + 1;
    *bytes = (struct bytes){allocate(strlen(text), 1), 0};
    uint32_t bits = 0, bit_count = 0;
    for (text = strchr(text, ',') + 1; *text && *text != '='; text++) {
        if (isspace((uint8_t)*text))
            continue;
        if (!values[(uint8_t)*text])
            return loader_fail(loader, "a data URI's base64 is damaged; export the scene again");
        bits = bits << 6 | (values[(uint8_t)*text] - 1);
        bit_count += 6;
        if (bit_count >= 8)
            bytes->data[bytes->size++] = bits >> (bit_count -= 8);
    }
    return true;
}

/* A scheme of one letter is a Windows drive. */
static bool is_url(const char *uri)
{
    size_t scheme = strspn(uri, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+.-");
    return scheme > 1 && strncmp(uri + scheme, ":/", 2) == 0;
}

static char *percent_decoded(const char *uri)
{
    char *decoded = allocate(strlen(uri) + 1, 1);
    for (char *to = decoded; *uri; to++) {
        bool escaped = uri[0] == '%' && isxdigit((uint8_t)uri[1]) && isxdigit((uint8_t)uri[2]);
        *to = escaped ? (char)strtol((char[]){uri[1], uri[2], 0}, NULL, 16) : *uri;
        uri += escaped ? 3 : 1;
    }
    return decoded;
}

/* Appends a glob that matches only this text, ignoring case if `any_case` is set. */
static char *put_pattern(char *to, const char *text, bool any_case)
{
    for (; *text; text++) {
        int letter = (uint8_t)*text;
        if (any_case && isalpha(letter))
            to = mempcpy(to, (char[]){'[', (char)tolower(letter), (char)toupper(letter), ']'}, 4);
        else if (strchr("*?[\\", letter))
            to = mempcpy(to, (char[]){'\\', *text}, 2);
        else
            *to++ = *text;
    }
    return to;
}

/* Returns the path of the file with this name beside the scene, or else of the only one whose name differs just in
 * case, or else NULL. */
static char *find_beside(const char *scene_path, const char *relative)
{
    char *path = path_beside(scene_path, relative);
    if (access(path, F_OK) == 0)
        return path;
    char *pattern = allocate(4 * strlen(path) + 1, 1);
    path[strlen(path) - strlen(relative)] = 0;
    put_pattern(put_pattern(pattern, path, false), relative, true);
    glob_t found;
    free(path);
    path = glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1 ? text_format("%s", found.gl_pathv[0]) : NULL;
    globfree(&found);
    free(pattern);
    return path;
}

char *resource_find(const char *scene_path, const char *written)
{
    char *name = text_format("%.*s", LONGEST_PATH, written);
    for (char *slash = name; (slash = strchr(slash, '\\'));)
        *slash = '/';
    char *path = find_beside(scene_path, name);
    /* An absolute path comes from the author's machine. The file may have been copied along, under some tail of that
     * path. */
    bool absolute = name[0] == '/' || (name[0] && name[1] == ':');
    for (const char *end = name; !path && absolute && (end = strchr(end, '/'));)
        path = find_beside(scene_path, end += strspn(end, "/"));
    if (!path)
        path = path_beside(scene_path, name);
    free(name);
    return path;
}

bool resource_has_extension(const char *path, const char *extension)
{
    char *real = realpath(path, NULL);
    bool has = path_has_extension(real ? real : path, extension);
    free(real);
    return has;
}

/* Converts a URI to a path. Some exporters do not escape a % in a name, so the literal URI is tried too. */
static bool locate(const struct loader *loader, const char *uri, char **path)
{
    if (is_url(uri))
        return loader_fail(
            loader,
            "%.200s is a URL, and Lightfarm fetches nothing; put the file beside the scene, and name it by its path",
            uri);
    if (!loader->opens_files)
        return loader_fail(loader, "names the file %.200s, where it should hold all its data", uri);
    char *decoded = percent_decoded(uri), *literal = path_beside(loader->document->path, uri);
    *path = resource_find(loader->document->path, decoded);
    if (access(*path, F_OK) != 0 && access(literal, F_OK) == 0) {
        free(*path);
        *path = text_format("%s", literal);
    }
    free(decoded);
    free(literal);
    document_add_source(loader->document, *path);
    return true;
}

static char *real_folder(const char *file)
{
    char *folder = path_beside(file, "."), *real = realpath(folder, NULL);
    char *closed = text_format("%s/", real && real[1] ? real : "");
    free(folder);
    free(real);
    return closed;
}

static bool is_in_folder_of(const char *scene_path, const char *path)
{
    char *outer = real_folder(scene_path), *inner = real_folder(path);
    bool inside = strncmp(inner, outer, strlen(outer)) == 0;
    free(outer);
    free(inner);
    return inside;
}

/* Any bytes are valid vertex data, so only a file's name and folder can tell a scene's buffer from a private
 * file. */
static bool check_is_buffer(const struct loader *loader, const char *uri, const char *path)
{
    if (access(path, F_OK) != 0)
        return loader_fail(loader, "its buffer %s is missing; copy it along with the scene", path);
    if (is_in_folder_of(loader->document->path, path)
        && (resource_has_extension(path, ".bin") || resource_has_extension(path, ".glbin")
            || resource_has_extension(path, ".glbuf")))
        return true;
    return loader_fail(loader,
                       "names %.200s as a buffer, which must be a .bin file in the scene's folder or below it; move it "
                       "there, or export a .glb",
                       uri);
}

bool resource_read_buffer(struct loader *loader, const char *uri, struct bytes *bytes)
{
    if (is_data_uri(uri))
        return decode_data_uri(loader, uri, bytes);
    char *path = NULL;
    bool read = locate(loader, uri, &path) && check_is_buffer(loader, uri, path)
                && file_read(path, LARGEST_SCENE - loader->document->binary.size, bytes, loader->error);
    free(path);
    return read;
}

bool resource_read_image(struct loader *loader, const char *uri, struct bytes *bytes)
{
    char *path = NULL;
    bool read = is_data_uri(uri)
                    ? decode_data_uri(loader, uri, bytes)
                    : locate(loader, uri, &path) && file_read(path, LARGEST_IMAGE_FILE, bytes, loader->error);
    read = read && image_make_portable(path ? path : "a data URI", bytes, loader->error);
    if (read && path && !is_in_folder_of(loader->document->path, path)) {
        strrchr(path, '/')[1] = 0;
        warn(loader->warnings, "the scene has images in %s, outside its folder; archives and exports will hold them",
             path);
    }
    free(path);
    return read;
}
