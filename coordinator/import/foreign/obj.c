/* Rewrites an OBJ file's own statements. mtl.c does the same for its material libraries. */
#include "coordinator/import/foreign/obj.h"

#include <assimp/material.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "coordinator/import/foreign/smoothing.h"
#include "coordinator/import/foreign/statement.h"

enum { MAX_NUMBERS = 7 }; /* a position, and a colour with alpha */

struct obj_parser {
    struct statement statement;
    const char *path;
    struct error *error;
    FILE *head, *body; /* the `mtllib` lines, and all the others */
    vec3 *positions;
    struct smooth_corner *corners;
    size_t position_count, normal_count, corner_count;
    uint32_t group; /* the current smoothing group, or 0 */
    bool names_materials;
};

#define obj_fail(obj, format, ...) \
    fail((obj)->error, "%s: line %zu: " format, (obj)->path, (obj)->statement.line __VA_OPT__(, ) __VA_ARGS__)

/* Writes one `mtllib` line for each library, without quotes. A name may contain spaces, so only its extension ends
 * it. */
static void put_libraries(FILE *clean, const char *at)
{
    while (*(at += blanks_length(at)) && *at != '#') {
        at += *at == '"';
        fputs("mtllib ", clean);
        for (const char *first = at; *at && *at != '"'; at++) {
            if (blanks_length(at) && at - first > 4 && strncasecmp(at - 4, ".mtl", 4) == 0)
                break;
            fputc(*at, clean);
        }
        at += *at == '"';
        fputc('\n', clean);
    }
}

/* Reads the numbers of a `v`, `vt` or `vn`, and trims their words to what assimp can read. */
static bool read_numbers(struct obj_parser *obj, char **words, double *numbers, size_t *count)
{
    for (*count = 0; *count < MAX_NUMBERS && (words[*count] = statement_word(&obj->statement)); ++*count) {
        char *word = words[*count];
        size_t length = strcspn(word, "#"); /* A # starts a comment, or is part of Windows' "1.#IND". */
        if (!word_number(word, length, &numbers[*count]))
            return obj_fail(obj, "'%.40s' is not a number; correct it, or export the scene again", word);
        if (word[length] == '#' && !(length && word[length - 1] == '.'))
            *obj->statement.rest = 0;
        word[length - (word[length - 1] == ',')] = 0;
    }
    return true;
}

/* assimp drops a vertex unless it counts 3, 4 or 6 numbers, which shifts all later indices. It does not count ".5"
 * as a number. */
static bool put_vertex(struct obj_parser *obj)
{
    char *words[MAX_NUMBERS], kind = (char)tolower(obj->statement.keyword[1]);
    double numbers[MAX_NUMBERS] = {0};
    size_t count;
    if (!read_numbers(obj, words, numbers, &count))
        return false;
    if (count < (kind == 't' ? 1 : 3))
        return obj_fail(obj, "'%s' has too few numbers; correct it, or export the scene again", obj->statement.keyword);
    size_t kept = kind == 't' && count < 3 ? 2 : kind || count == 5 ? 3 : count == MAX_NUMBERS ? 6 : count;
    fputs(kind == 't' ? "vt" : kind ? "vn" : "v", obj->body);
    for (size_t i = 0; i < kept; i++) {
        fputs(i >= count || *words[i] == '.' ? " 0" : " ", obj->body);
        fputs(i < count ? words[i] : "", obj->body);
    }
    fputc('\n', obj->body);
    obj->normal_count += kind == 'n';
    double weight = kept == 4 ? numbers[3] : 1;
    if (!kind)
        APPEND(obj->positions, obj->position_count,
               (vec3){numbers[0] / weight, numbers[1] / weight, numbers[2] / weight});
    return true;
}

/* Writes a corner such as "1/2/3", without the plus signs and leading zeros that assimp misreads. Gives the three
 * indices, with 0 for one that is absent. */
static bool put_corner(struct obj_parser *obj, const char *word, long indices[3])
{
    char *end = (char *)word;
    for (int i = 0; i < 3; i++) {
        const char *start = end + (i && *end == '/');
        indices[i] = strtol(start, &end, 10);
        if ((end > start || !i) && (!indices[i] || indices[i] > INT32_MAX || indices[i] < -INT32_MAX))
            return obj_fail(obj, "'%.40s' is not a corner, whose indices count from 1; export the scene again", word);
    }
    if (*end && *end != '#' && strcmp(end, ",") != 0)
        return obj_fail(obj, "'%.40s' is not a corner; export the scene again", word);
    if (*end == '#')
        *obj->statement.rest = 0;
    fprintf(obj->body, " %ld", indices[0]);
    if (indices[1])
        fprintf(obj->body, "/%ld", indices[1]);
    if (indices[2])
        fprintf(obj->body, indices[1] ? "/%ld" : "//%ld", indices[2]);
    return true;
}

/* Writes a face, a line or points. */
static bool put_element(struct obj_parser *obj)
{
    char kind = (char)tolower(*obj->statement.keyword);
    size_t first = obj->corner_count;
    bool smooth = obj->group && kind == 'f';
    fputc(kind, obj->body);
    for (const char *word; (word = statement_word(&obj->statement));) {
        long indices[3];
        if (!put_corner(obj, word, indices))
            return false;
        smooth &= !indices[2];
        struct smooth_corner corner = {.vertex =
                                           indices[0] < 0 ? (long)obj->position_count + indices[0] : indices[0] - 1,
                                       .group = obj->group,
                                       .starts_face = obj->corner_count == first,
                                       .text_end = smooth ? ftell(obj->body) : 0,
                                       .has_uv = indices[1]};
        if (smooth)
            APPEND(obj->corners, obj->corner_count, corner);
    }
    obj->corner_count = smooth ? obj->corner_count : first;
    fputc('\n', obj->body);
    return true;
}

static bool put_statement(struct obj_parser *obj)
{
    struct statement *statement = &obj->statement;
    if (statement_is(statement, "v") || statement_is(statement, "vt") || statement_is(statement, "vn"))
        return put_vertex(obj);
    if (statement_is(statement, "f") || statement_is(statement, "l") || statement_is(statement, "p"))
        return put_element(obj);
    obj->names_materials |= statement_is(statement, "usemtl");
    if (statement_is(statement, "s"))
        obj->group = strncasecmp(statement->rest, "on", 2) == 0 ? 1 : strtoul(statement->rest, NULL, 10);
    else if (statement_is(statement, "mtllib"))
        put_libraries(obj->head, statement->rest);
    else if (statement_is(statement, "usemtl"))
        fprintf(obj->body, "usemtl %s\n", statement_name(statement));
    else if (statement_is(statement, "o") || statement_is(statement, "g"))
        fprintf(obj->body, "%c %s\n", tolower(*statement->keyword), statement->rest);
    return true;
}

/* Writes the body with the smoothing groups' normals. They are listed last, so that the file's own normals keep
 * their indices. */
static void put_smoothed(struct obj_parser *obj, const char *body, FILE *clean)
{
    for (size_t i = 0; i < obj->corner_count; i++)
        if (obj->corners[i].vertex >= obj->position_count)
            obj->corner_count = 0; /* assimp will refuse the file. */
    smoothing_find_normals(obj->positions, obj->corners, obj->corner_count);
    size_t done = 0, number = obj->normal_count;
    const struct smooth_corner *end = obj->corners + obj->corner_count;
    for (const struct smooth_corner *corner = obj->corners; corner < end; corner++)
        if (length3(corner->normal) > 0) {
            fwrite(body + done, 1, corner->text_end - done, clean);
            fprintf(clean, corner->has_uv ? "/%zu" : "//%zu", ++number);
            done = corner->text_end;
        }
    fputs(body + done, clean);
    for (const struct smooth_corner *corner = obj->corners; corner < end; corner++)
        if (length3(corner->normal) > 0)
            fprintf(clean, "vn %.7f %.7f %.7f\n", corner->normal.x, corner->normal.y, corner->normal.z);
}

/* assimp gives a library's last material to the faces next to its `mtllib`. So the libraries are written first,
 * followed by a `usemtl` for the faces that have none. A file with no `usemtl` at all, such as a scan with one
 * material, keeps assimp's behaviour. */
bool obj_sanitise(const char *path, struct bytes *file, struct error *error)
{
    char *text, *body;
    size_t size, body_size;
    struct obj_parser obj = {{.unread = (char *)file->data},
                             path,
                             error,
                             .head = open_memstream(&text, &size),
                             .body = open_memstream(&body, &body_size)};
    bool sound = statement_check_text(path, *file, error);
    while (sound && statement_next(&obj.statement))
        sound = put_statement(&obj);
    fclose(obj.body);
    if (obj.names_materials)
        fputs("usemtl " AI_DEFAULT_MATERIAL_NAME "\n", obj.head);
    if (sound)
        put_smoothed(&obj, body, obj.head);
    fclose(obj.head);
    free(body);
    free(obj.positions);
    free(obj.corners);
    *file = (struct bytes){(unsigned char *)text, size};
    return sound;
}
