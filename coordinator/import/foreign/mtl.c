/* Rewrites an OBJ's material library (MTL). Only the statements that a bake or an export uses are passed on. */
#include <assimp/material.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "coordinator/import/foreign/obj.h"
#include "coordinator/import/foreign/statement.h"
#include "coordinator/import/gltf/gltf.h"

struct mtl_parser {
    struct statement statement;
    const char *path, *folder;
    struct error *error;
    FILE *clean;
    json_t *materials, *material; /* all so far, and the current one or NULL */
    bool has_opacity;
};

static void begin_material(struct mtl_parser *library)
{
    const char *name = statement_name(&library->statement);
    library->material = json_pack("{so}", "folder", json_string_nocheck(library->folder));
    json_object_set_new_nocheck(library->materials, name, library->material);
    library->has_opacity = false;
    fprintf(library->clean, "newmtl %s\n", name);
}

/* Exporters disagree on whether Tr is opacity or transparency, so `d` overrides it, and `Tr 1` counts as opaque. A
 * colour with one number is a grey, which assimp would read as red. */
static bool put_numbers(struct mtl_parser *library, const char *keyword, size_t wanted)
{
    char *words[3];
    double number = 0;
    size_t count = 0;
    for (char *word; count < wanted && (word = statement_word(&library->statement));) {
        if (strcmp(word, "-halo") == 0)
            continue;
        size_t length = strcspn(word, "#");
        if (!word_number(word, length, &number) || !isfinite(number))
            return fail(library->error, "%s: line %zu: '%.40s' is not a number; correct it", library->path,
                        library->statement.line, word);
        if (word[length])
            *library->statement.rest = 0;
        word[length - (word[length - 1] == ',')] = 0;
        words[count++] = word;
    }
    if (count == 2)
        return fail(library->error, "%s: line %zu: '%s' needs one number or three; correct it", library->path,
                    library->statement.line, keyword);
    library->has_opacity |= count && strcmp(keyword, "d") == 0;
    if (count == 3)
        fprintf(library->clean, "%s %s %s %s\n", keyword, words[0], words[1], words[2]);
    else if (count && wanted == 3)
        fprintf(library->clean, "%s %f %f %f\n", keyword, number, number, number);
    else if (count && !(strcmp(keyword, "Tr") == 0 && (library->has_opacity || number == 1)))
        fprintf(library->clean, "%s %s\n", keyword, words[0]);
    return true;
}

/* Reads an option's value: up to `most` numbers, or one word if `most` is 0. */
static json_t *read_value(struct statement *statement, size_t most)
{
    if (!most) {
        const char *word = statement_word(statement);
        return json_text(word ? word : "");
    }
    json_t *numbers = json_array();
    double number;
    while (most-- && word_number(statement->rest, word_length(statement->rest), &number) && isfinite(number)) {
        json_array_append_new(numbers, json_real(number));
        statement_word(statement);
    }
    return numbers;
}

/* Returns false if the rest of the line starts with no option, and so is the file's name. */
static bool read_option(struct statement *statement, json_t *options)
{
    static const struct {
        const char *name;
        size_t max_numbers;
    } known[] = {{"-s", 3},     {"-o", 3},       {"-t", 3},      {"-mm", 2},        {"-bm", 1},
                 {"-boost", 1}, {"-blendu", 0},  {"-blendv", 0}, {"-texres", 0},    {"-clamp", 0},
                 {"-type", 0},  {"-imfchan", 0}, {"-cc", 0},     {"-colorspace", 0}};
    size_t length = word_length(statement->rest);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (length == strlen(known[i].name) && strncasecmp(statement->rest, known[i].name, length) == 0) {
            statement_word(statement);
            json_object_set_new(options, known[i].name + 1, read_value(statement, known[i].max_numbers));
            return true;
        }
    return false;
}

/* Some exporters write the options after the name. */
static void put_map(struct mtl_parser *library, const char *keyword, enum aiTextureType type)
{
    struct statement *statement = &library->statement;
    json_t *options = json_object();
    while (read_option(statement, options))
        continue;
    char *name = statement->rest, *end = name;
    while (*statement->rest && !(end > name && read_option(statement, options))) {
        end = statement->rest + word_length(statement->rest);
        statement->rest = end + blanks_length(end);
    }
    while (read_option(statement, options))
        continue;
    bool quoted = end - name > 2 && *name == '"' && end[-1] == '"';
    if (end > name)
        fprintf(library->clean, "%s %s%.*s\n", keyword, name[quoted] == '-' ? "./" : "", (int)(end - name) - 2 * quoted,
                name + quoted);
    char key[16];
    snprintf(key, sizeof key, "%d", type);
    json_object_set_new(library->material, key, options);
}

static bool put_statement(struct mtl_parser *library)
{
    static const struct {
        const char *keyword;
        size_t numbers;          /* that it takes; 0 for a map */
        enum aiTextureType type; /* of a map */
    } known[] = {{"Kd", .numbers = 3},
                 {"Ke", .numbers = 3},
                 {"d", .numbers = 1},
                 {"Tr", .numbers = 1},
                 {"map_Kd", .type = aiTextureType_DIFFUSE},
                 {"map_d", .type = aiTextureType_OPACITY},
                 {"map_Ke", .type = aiTextureType_EMISSIVE},
                 {"map_emissive", .type = aiTextureType_EMISSIVE},
                 {"map_Kn", .type = aiTextureType_NORMALS},
                 {"norm", .type = aiTextureType_NORMALS}};
    if (statement_is(&library->statement, "newmtl"))
        begin_material(library);
    for (size_t i = 0; library->material && i < COUNT_OF(known); i++) {
        if (!statement_is(&library->statement, known[i].keyword))
            continue;
        if (known[i].numbers)
            return put_numbers(library, known[i].keyword, known[i].numbers);
        put_map(library, known[i].keyword, known[i].type);
    }
    return true;
}

bool mtl_sanitise(const char *path, const char *folder, struct bytes *file, json_t *materials, struct error *error)
{
    char *text;
    size_t size;
    struct mtl_parser library = {{.unread = (char *)file->data}, path, folder, error, open_memstream(&text, &size),
                                 .materials = materials};
    bool sound = statement_check_text(path, *file, error);
    while (sound && statement_next(&library.statement))
        sound = put_statement(&library);
    fclose(library.clean);
    *file = (struct bytes){(unsigned char *)text, size};
    return sound;
}
