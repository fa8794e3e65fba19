/* Prepares OBJ and PLY files for assimp, which misreads some valid ones and invents the rest of a truncated PLY. */
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "coordinator/import/foreign/conversion.h"
#include "coordinator/import/foreign/obj.h"

enum { MAX_PROPERTIES = 256 };

/* The unread part of a PLY's body, and the layout of the element type that comes next in it. */
struct ply {
    struct bytes body;
    bool text, big_endian;
    size_t count;
    struct {
        size_t length_size; /* 0 unless it is a list */
        size_t size;
    } properties[MAX_PROPERTIES];
    size_t property_count;
};

static size_t type_size(const char *type)
{
    return strstr(type, "char") || strchr(type, '8')      ? 1
           : strstr(type, "short") || strstr(type, "16")  ? 2
           : strstr(type, "double") || strstr(type, "64") ? 8
                                                          : 4;
}

/* Consumes one value of the body, and gives it as an integer in case it is a list's length. Returns false at the end
 * of the file. */
static bool take_value(struct ply *ply, size_t size, size_t *length)
{
    const char *start = (char *)ply->body.data;
    *length = 0;
    if (ply->text) {
        size_t blanks = strspn(start, " \t\r\n");
        size = blanks + strcspn(start + blanks, " \t\r\n");
        if (size == blanks)
            return false;
        *length = strtoul(start, NULL, 10);
    } else if (size > ply->body.size)
        return false;
    for (size_t i = 0; !ply->text && i < size; i++)
        *length = *length << 8 | ply->body.data[ply->big_endian ? i : size - 1 - i];
    ply->body = (struct bytes){ply->body.data + size, ply->body.size - size};
    return true;
}

static bool take_elements(struct ply *ply)
{
    for (size_t element = 0; ply->property_count && element < ply->count; element++)
        for (size_t i = 0; i < ply->property_count; i++) {
            size_t length = 1, value;
            if (ply->properties[i].length_size && !take_value(ply, ply->properties[i].length_size, &length))
                return false;
            while (length--)
                if (!take_value(ply, ply->properties[i].size, &value))
                    return false;
        }
    ply->property_count = 0;
    return true;
}

static bool is_whole_ply(char *header, struct bytes body)
{
    struct ply ply = {.body = body};
    for (char *rest, *line = strtok_r(header, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        char words[4][32] = {0};
        sscanf(line, "%31s %31s %31s %31s", words[0], words[1], words[2], words[3]);
        if (strcmp(words[0], "format") == 0) {
            ply.text = strcmp(words[1], "ascii") == 0;
            ply.big_endian = strcmp(words[1], "binary_big_endian") == 0;
        } else if (strcmp(words[0], "element") == 0) {
            if (!take_elements(&ply))
                return false;
            ply.count = strtoul(words[2], NULL, 10);
        } else if (strcmp(words[0], "property") == 0 && ply.property_count < MAX_PROPERTIES) {
            bool list = strcmp(words[1], "list") == 0;
            ply.properties[ply.property_count].length_size = list ? type_size(words[2]) : 0;
            ply.properties[ply.property_count++].size = type_size(words[list ? 3 : 1]);
        }
    }
    return take_elements(&ply);
}

/* assimp takes a first body byte of 10 for part of the header unless the header ends in CR LF, and it needs a line
 * feed after the last line. */
static bool sanitise_ply(const struct loader *loader, struct bytes *file)
{
    static const char closing[] = "end_header";
    const char *text = (char *)file->data, *end = strstr(text, closing);
    if (!end)
        return loader_fail(loader, "has no whole PLY header; copy or export it again");
    end += sizeof closing - 1;
    const char *start = end + strspn(end, " \t");
    start += strncmp(start, "\r\n", 2) == 0 ? 2 : *start != 0;
    struct bytes body = {(unsigned char *)start, file->size - (start - text)};
    char *header = text_format("%.*s", (int)(end - text), text);
    bool whole = is_whole_ply(header, body);
    free(header);
    if (!whole)
        return loader_fail(loader, "holds less than its header says; copy or export it again");
    unsigned char *clean = allocate(file->size + 4, 1);
    unsigned char *to = mempcpy(mempcpy(mempcpy(clean, text, end - text), "\r\n", 2), body.data, body.size);
    *to++ = '\n';
    *file = (struct bytes){clean, to - clean};
    return true;
}

bool conversion_sanitise(const struct loader *loader, struct bytes *file)
{
    const char *path = loader->document->path;
    *file = without_byte_order_mark(*file);
    if (path_has_extension(path, ".ply"))
        return sanitise_ply(loader, file);
    return !path_has_extension(path, ".obj") || obj_sanitise(path, file, loader->error);
}
