#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *error, enum fault fault, const char *format, ...)
{
    struct error made = {.fault = fault}; /* separate, so that the new message may quote the old */
    va_list values;
    va_start(values, format);
    vsnprintf(made.message, sizeof made.message, format, values);
    va_end(values);
    *error = made;
}
