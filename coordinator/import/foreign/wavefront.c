#include "coordinator/import/foreign/wavefront.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Without blanks at either end: assimp skips a line that is indented, and takes trailing ones for part of a name. */
struct line {
    const char *text;
    size_t length;
};

/* Moves on to the next line that is not blank. False at the end. */
static bool next_line(struct line *line)
{
    line->text += line->length;
    line->text += strspn(line->text, " \t\r\n");
    line->length = strcspn(line->text, "\r\n");
    while (line->length && isblank((unsigned char)line->text[line->length - 1]))
        line->length--;
    return line->length;
}

static bool starts_with(struct line line, const char *keyword)
{
    size_t length = strlen(keyword);
    return line.length > length && strncmp(line.text, keyword, length) == 0
           && isblank((unsigned char)line.text[length]);
}

static struct line after_keyword(struct line line)
{
    size_t skipped = strcspn(line.text, " \t");
    skipped += strspn(line.text + skipped, " \t");
    return (struct line){line.text + skipped, line.length - skipped};
}

static void put_line(FILE *tidy, struct line line)
{
    fwrite(line.text, 1, line.length, tidy);
    fputc('\n', tidy);
}

/* One a line, and without quotes. A name may have spaces, so only its extension ends it. */
static void put_libraries(FILE *tidy, struct line names)
{
    for (const char *at = names.text, *end = at + names.length; (at += strspn(at, " \t\"")) < end;) {
        fputs("mtllib ", tidy);
        for (const char *first = at; at < end && *at != '"'; at++) {
            if (isblank((unsigned char)*at) && at - first > 4 && strncasecmp(at - 4, ".mtl", 4) == 0)
                break;
            fputc(*at, tidy);
        }
        fputc('\n', tidy);
    }
}

struct bytes wavefront_tidy_scene(struct bytes file)
{
    char *text;
    size_t size;
    FILE *tidy = open_memstream(&text, &size);
    for (struct line line = {(char *)file.data, 0}; next_line(&line);) {
        /* It takes a comment after a face for more corners. */
        const char *comment = strchr("vfl", *line.text) ? memchr(line.text, '#', line.length) : NULL;
        if (starts_with(line, "mtllib"))
            put_libraries(tidy, after_keyword(line));
        else
            put_line(tidy, comment ? (struct line){line.text, comment - line.text} : line);
    }
    fclose(tidy);
    return (struct bytes){(unsigned char *)text, size};
}

/* The line's only number, or NaN. */
static double lone_number(struct line line)
{
    char *end;
    const char *start = after_keyword(line).text;
    double number = strtod(start, &end);
    return end > start && strchr("#\r\n", end[strspn(end, " \t")]) ? number : NAN;
}

/* Exporters disagree on whether Tr is opacity or its opposite, so `d` wins over it, and `Tr 1` is taken for opaque.
 * A colour of one number is a grey, which assimp reads as red. */
struct bytes wavefront_tidy_library(struct bytes file, json_t *names)
{
    char *text;
    size_t size;
    FILE *tidy = open_memstream(&text, &size);
    bool has_opacity = false;
    for (struct line line = {(char *)file.data, 0}; next_line(&line);) {
        if (starts_with(line, "newmtl")) {
            struct line name = after_keyword(line);
            json_object_setn_new_nocheck(names, name.text, name.length, json_true());
            has_opacity = false;
        }
        has_opacity |= starts_with(line, "d");
        double grey = starts_with(line, "Kd") || starts_with(line, "Ke") ? lone_number(line) : NAN;
        if (!isnan(grey))
            fprintf(tidy, "%.2s %f %f %f\n", line.text, grey, grey, grey);
        else if (!starts_with(line, "Tr") || !(has_opacity || lone_number(line) == 1))
            put_line(tidy, line);
    }
    fclose(tidy);
    return (struct bytes){(unsigned char *)text, size};
}
