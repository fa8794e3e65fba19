#include "coordinator/import/foreign/statement.h"

#include <string.h>

bool statement_check_text(const char *path, struct bytes file, struct error *error)
{
    size_t length = strlen((char *)file.data);
    while (length < file.size && !file.data[length])
        length++;
    return length == file.size || fail(error, "%s: is not text in ASCII or UTF-8; save it as that", path);
}

/* Text that was pasted from a web page has these spaces, and files that were joined have byte-order marks. */
static size_t one_blank(const char *text)
{
    static const char *const wide[] = {"\u00a0", "\u2007", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};
    if (!(*text & 0x80))
        return *text == ' ' || *text == '\t' || *text == '\f';
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return *text == '\xa0'; /* the no-break space of Windows-1252 */
}

size_t blanks_length(const char *text)
{
    size_t length = 0;
    for (size_t step; (step = one_blank(text + length));)
        length += step;
    return length;
}

/* Steps over whole UTF-8 characters, since a continuation byte may equal Windows-1252's no-break space. */
size_t word_length(const char *text)
{
    size_t length = 0;
    while (text[length] && !one_blank(text + length))
        for (bool wide = text[length++] & 0x80; wide && (text[length] & 0xc0) == 0x80;)
            length++;
    return length;
}

static char *trimmed(char *text)
{
    char *start = text + blanks_length(text), *end = start;
    for (char *at = start; *at; at = end + blanks_length(end))
        end = at + word_length(at);
    *end = 0;
    return start;
}

static char *take_line(struct statement *statement)
{
    char *line = statement->unread + blanks_length(statement->unread), *end = line;
    statement->line = statement->lines_read + 1;
    while (true) {
        end += strcspn(end, "\r\n");
        size_t ending = strncmp(end, "\r\n", 2) == 0 ? 2 : *end != 0;
        statement->unread = end + ending;
        statement->lines_read++;
        if (!ending || end == line || end[-1] != '\\' || *line == '#')
            break;
        memset(end - 1, ' ', ending + 1);
    }
    *end = 0;
    return line;
}

bool statement_next(struct statement *statement)
{
    while (*statement->unread) {
        statement->rest = trimmed(take_line(statement));
        if ((statement->keyword = statement_word(statement)))
            return true;
    }
    return false;
}

bool statement_is(const struct statement *statement, const char *keyword)
{
    return strcasecmp(statement->keyword, keyword) == 0;
}

char *statement_word(struct statement *statement)
{
    char *word = statement->rest, *end = word + word_length(word);
    if (!*word || *word == '#')
        return NULL;
    statement->rest = end + blanks_length(end);
    *end = 0;
    return word;
}

const char *statement_name(struct statement *statement)
{
    char *to = statement->rest;
    for (const char *at = to; *at;) {
        size_t blank = one_blank(at), length = blank ? 1 : word_length(at);
        to = (char *)memmove(to, blank ? " " : at, length) + length;
        at += blank ? blank : length;
    }
    *to = 0;
    return statement->rest;
}

bool word_number(const char *word, size_t length, double *number)
{
    char text[128] = "", *end;
    length -= length && word[length - 1] == ','; /* as in "1, 2, 3" */
    if (!length || length >= sizeof text)
        return false;
    char *comma = memchr(memcpy(text, word, length), ',', length);
    if (comma)
        *comma = '.';
    *number = strtod(text, &end);
    return !*end;
}
