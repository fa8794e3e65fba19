#include "coordinator/cli/report.h"

#include <stdarg.h>

#include "coordinator/bake/format.h"

void print_row(const char *label, const char *format, ...)
{
    char text[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    make_printable(text);
    printf("%-10s %s\n", label, text);
}

void print_json(json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(value);
}

void print_contents(const struct summary *summary)
{
    enum { MOST_PAGES_SHOWN = 8 };
    print_row("scene", "%s, %.6g square units, %s", format_quantity(summary->triangles, "triangle").text, summary->area,
              format_quantity(summary->lights, "lamp").text);
    print_row("lamps", "%s baked, with the job's", format_count(summary->baked_lights).text);
    print_row("texels", "%s at %.4g a unit, filling %.0f%% of the pages", format_count(summary->texels).text,
              summary->texels_per_unit, 100 * summary_occupancy(summary));
    for (size_t i = 0; i < summary->page_count && i < MOST_PAGES_SHOWN; i++)
        print_row(i ? "" : "pages", "%u x %u", summary->pages[i].width, summary->pages[i].height);
    if (summary->page_count > MOST_PAGES_SHOWN)
        print_row("", "and %zu more", summary->page_count - MOST_PAGES_SHOWN);
    if (summary->groups > 1)
        print_row("groups", "%u, which reach %.1f times the texels in all", summary->groups,
                  (double)summary->group_texels / fmax(summary->texels, 1));
    if (summary->probes)
        print_row("probes", "%s", format_count(summary->probes).text);
}
