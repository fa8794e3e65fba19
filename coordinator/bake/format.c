#include "coordinator/bake/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct number_text format_duration(double seconds)
{
    struct number_text formatted;
    unsigned whole = (unsigned)fmin(fmax(seconds + 0.5, 0), UINT32_MAX);
    if (whole < 60)
        snprintf(formatted.text, sizeof formatted.text, "%.*f s", seconds < 9.95, seconds);
    else if (whole < 3600)
        snprintf(formatted.text, sizeof formatted.text, "%u min %02u s", whole / 60, whole % 60);
    else
        snprintf(formatted.text, sizeof formatted.text, "%u h %02u min", whole / 3600, whole / 60 % 60);
    return formatted;
}

struct number_text format_count(uint64_t count)
{
    struct number_text formatted = {""};
    char digits[24], *to = formatted.text;
    for (int length = snprintf(digits, sizeof digits, "%" PRIu64, count), i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return formatted;
}

struct number_text format_quantity(uint64_t count, const char *noun)
{
    struct number_text formatted = format_count(count);
    size_t length = strlen(formatted.text);
    snprintf(formatted.text + length, sizeof formatted.text - length, " %s%s", noun, count == 1 ? "" : "s");
    return formatted;
}
