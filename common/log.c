#include "common/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"

enum { LONGEST_LINE = 2048 };

static pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER, warnings_lock = PTHREAD_MUTEX_INITIALIZER;
static char status[LONGEST_LINE];
static const char erase_line[] = "\r\033[K";

void make_printable(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++)
        if (*at < ' ' || *at == 0x7f)
            *at = '?';
        else if (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) /* U+0080 to U+009F are controls too */
            at[0] = at[1] = '?';
}

void log_line(const char *format, ...)
{
    char line[LONGEST_LINE];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    make_printable(line);

    pthread_mutex_lock(&output_lock);
    fprintf(stderr, "%s%s\n%s", *status ? erase_line : "", line, status);
    pthread_mutex_unlock(&output_lock);
}

void log_status(const char *text)
{
    pthread_mutex_lock(&output_lock);
    if (*status || *text)
        fprintf(stderr, "%s%s", erase_line, text);
    snprintf(status, sizeof status, "%s", text);
    pthread_mutex_unlock(&output_lock);
}

void warn(struct warnings *warnings, const char *format, ...)
{
    char text[LONGEST_LINE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);

    pthread_mutex_lock(&warnings_lock);
    bool known = false;
    for (size_t i = 0; i < warnings->count && !known; i++)
        known = strcmp(warnings->texts[i], text) == 0;
    if (!known)
        APPEND(warnings->texts, warnings->count, text_format("%s", text));
    pthread_mutex_unlock(&warnings_lock);
    if (!known && !warnings->quiet)
        log_line("warning: %s", text);
}

void warnings_add_all(struct warnings *warnings, const struct warnings *from)
{
    for (size_t i = 0; i < from->count; i++)
        warn(warnings, "%s", from->texts[i]);
}

struct warnings warnings_copy(const struct warnings *warnings)
{
    struct warnings copy = {.quiet = warnings->quiet};
    pthread_mutex_lock(&warnings_lock);
    for (size_t i = 0; i < warnings->count; i++)
        APPEND(copy.texts, copy.count, text_format("%s", warnings->texts[i]));
    pthread_mutex_unlock(&warnings_lock);
    return copy;
}

void warnings_free(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        free(warnings->texts[i]);
    free(warnings->texts);
    *warnings = (struct warnings){0};
}
