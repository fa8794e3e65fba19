#include "coordinator/bake/phrase.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct phrase phrase_duration(double seconds)
{
    struct phrase phrase;
    unsigned whole = (unsigned)fmin(fmax(seconds + 0.5, 0), UINT32_MAX);
    if (whole < 60)
        snprintf(phrase.text, sizeof phrase.text, "%.*f s", seconds < 9.95, seconds);
    else if (whole < 3600)
        snprintf(phrase.text, sizeof phrase.text, "%u min %02u s", whole / 60, whole % 60);
    else
        snprintf(phrase.text, sizeof phrase.text, "%u h %02u min", whole / 3600, whole / 60 % 60);
    return phrase;
}

struct phrase phrase_count(uint64_t count)
{
    struct phrase phrase = {""};
    char digits[24], *to = phrase.text;
    for (int length = snprintf(digits, sizeof digits, "%" PRIu64, count), i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return phrase;
}

struct phrase phrase_many(uint64_t count, const char *noun)
{
    struct phrase phrase = phrase_count(count);
    size_t length = strlen(phrase.text);
    snprintf(phrase.text + length, sizeof phrase.text - length, " %s%s", noun, count == 1 ? "" : "s");
    return phrase;
}
