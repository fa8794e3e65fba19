#include "coordinator/atlas/chart.h"

#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"

static const double INSET = 1.0 / 128; /* texels; several ulps of a float on the largest page */
static const double MAX_SHRINKAGE = 0.1;

struct chart_triangle whole_chart_triangle(uint32_t triangle, uint32_t chart)
{
    return (struct chart_triangle){.triangle = triangle, .chart = chart, .barycentrics = {{0, 0}, {1, 0}, {0, 1}}};
}

double chart_triangle_area(const struct chart_triangle *chart_triangle)
{
    return fabs(signed_area((point[]){point_of(chart_triangle->uvs[0]), point_of(chart_triangle->uvs[1]),
                                      point_of(chart_triangle->uvs[2])}));
}

void chart_set_gather(struct chart_set *chart_set, size_t number_count)
{
    assert(!chart_set->chart_count);
    uint32_t *numbers = allocate(chart_set->triangle_count, sizeof *numbers);
    for (size_t i = 0; i < chart_set->triangle_count; i++)
        numbers[i] = chart_set->triangles[i].chart;
    struct buckets order = buckets_sort(numbers, chart_set->triangle_count, number_count);
    assert(order.starts[number_count] == chart_set->triangle_count);
    struct chart_triangle *sorted = allocate(chart_set->triangle_count, sizeof *sorted);
    for (size_t number = 0; number < number_count; number++) {
        struct chart chart = {order.starts[number], order.starts[number + 1] - order.starts[number], bounds_empty(), 0,
                              number};
        for (uint32_t i = chart.first_triangle; i < chart.first_triangle + chart.triangle_count; i++) {
            sorted[i] = chart_set->triangles[order.items[i]];
            sorted[i].chart = chart_set->chart_count;
            chart.area += chart_triangle_area(&sorted[i]);
            for (int k = 0; k < 3; k++)
                chart.bounds = bounds_with(chart.bounds, point_of(sorted[i].uvs[k]));
        }
        if (chart.triangle_count)
            APPEND(chart_set->charts, chart_set->chart_count, chart);
    }
    free(chart_set->triangles);
    chart_set->triangles = sorted;
    buckets_free(&order);
    free(numbers);
}

void chart_set_free(struct chart_set *chart_set)
{
    free(chart_set->triangles);
    free(chart_set->charts);
    *chart_set = (struct chart_set){0};
}

static uint32_t whole_texels(double length, uint32_t max_side)
{
    return (uint32_t)min_double(max_double(ceil(length - min_double(0.5, MAX_SHRINKAGE * length)), 1), max_side);
}

static double scale_to(uint32_t texels, double length)
{
    return length > 0 ? (texels - 2 * INSET) / length : 0;
}

struct texel_fit texel_fit_of(struct bounds2 bounds, point scale, uint32_t max_side)
{
    assert(max_side >= 1);
    point size = bounds_size(bounds), wanted = point_scaled(size, scale);
    uint32_t width = whole_texels(creal(wanted), max_side), height = whole_texels(cimag(wanted), max_side);
    return (struct texel_fit){width, height, bounds.low,
                              point_at(scale_to(width, creal(size)), scale_to(height, cimag(size)))};
}

point texel_fit_apply(const struct texel_fit *fit, point uv)
{
    return point_scaled(uv - fit->low, fit->scale) + point_at(INSET, INSET);
}

bool triangle_span(const point corners[3], double top, double bottom, double span[2])
{
    span[0] = INFINITY;
    span[1] = -INFINITY;
    for (int k = 0; k < 3; k++) {
        point a = corners[k], b = corners[(k + 1) % 3];
        point upper = cimag(a) < cimag(b) ? a : b, lower = cimag(a) < cimag(b) ? b : a, along = lower - upper;
        if (cimag(upper) > bottom || cimag(lower) < top)
            continue;
        double first = creal(upper), last = creal(lower);
        if (cimag(upper) < top)
            first += creal(along) * (top - cimag(upper)) / cimag(along);
        if (cimag(lower) > bottom)
            last -= creal(along) * (cimag(lower) - bottom) / cimag(along);
        span[0] = min_double(span[0], min_double(first, last));
        span[1] = max_double(span[1], max_double(first, last));
    }
    return span[0] <= span[1];
}
