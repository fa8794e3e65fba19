#include "coordinator/atlas/chart_bitmap.h"

#include <assert.h>
#include <string.h>

#include "common/memory.h"

static const double ROUNDING = 1.0 / 256; /* texels; how far rounding may move an edge when it is put on a page */

/* Puts the widest span first, and the others in a golden-ratio order, so that consecutive spans are far apart. */
static void scatter_spans(struct oriented_bitmap *oriented)
{
    uint32_t count = oriented->span_count, cycle = 1, widest = 0, taken = 0;
    while (cycle < count)
        cycle *= 2;
    for (uint32_t i = 0; i < count; i++)
        widest = oriented->spans[i].width > oriented->spans[widest].width ? i : widest;
    struct texel_span *scattered = allocate(count, sizeof *scattered);
    for (uint32_t at = widest, step = (uint32_t)(0.618 * cycle) | 1; taken < count; at = (at + step) & (cycle - 1))
        if (at < count)
            scattered[taken++] = oriented->spans[at];
    free(oriented->spans);
    oriented->spans = scattered;
}

static struct oriented_bitmap solid_box(uint32_t width, uint32_t height)
{
    struct oriented_bitmap oriented = {allocate(height, sizeof(struct texel_span)), height, width, height};
    for (uint32_t y = 0; y < height; y++)
        oriented.spans[y] = (struct texel_span){0, y, width};
    scatter_spans(&oriented);
    return oriented;
}

struct chart_bitmap chart_bitmap_of_box(const struct texel_fit *fit, uint32_t padding)
{
    uint32_t width = fit->width + padding, height = fit->height + padding;
    return (struct chart_bitmap){
        .orientations = {solid_box(width, height)}, .orientation_count = 1, .area = width * height, .narrowest = width};
}

/* Returns whether `depth` texels are set, from this one downwards. */
static bool is_deep(const uint8_t *texel, ptrdiff_t down, uint32_t depth)
{
    for (uint32_t y = 0; y < depth; y++)
        if (!texel[y * down])
            return false;
    return true;
}

/* Converts a mask to spans, eroded vertically to the texels that are `depth` deep. `right` and `down` are the mask's
 * strides in bytes, which can rotate it. */
static struct oriented_bitmap read_spans(const uint8_t *first, uint32_t width, uint32_t height, ptrdiff_t right,
                                         ptrdiff_t down, uint32_t depth)
{
    assert(depth >= 1 && depth <= height);
    struct oriented_bitmap oriented = {.width = width, .height = height + 1 - depth};
    for (uint32_t y = 0; y < oriented.height; y++)
        for (uint32_t x = 0; x < width; x++) {
            uint32_t start = x;
            while (x < width && is_deep(first + x * right + y * down, down, depth))
                x++;
            if (x > start)
                APPEND(oriented.spans, oriented.span_count, (struct texel_span){start, y, x - start});
        }
    scatter_spans(&oriented);
    return oriented;
}

/* Deeper erosion rules out more rows in one test, but the eroded bitmap then fits more often where the whole one
 * does not. */
static uint32_t erosion_depth(uint32_t height)
{
    return height < 12 ? 1 + height / 4 : 4;
}

static struct oriented_bitmap rotated_180(struct oriented_bitmap oriented)
{
    oriented.spans = duplicate(oriented.spans, oriented.span_count, sizeof *oriented.spans);
    for (struct texel_span *span = oriented.spans; span < oriented.spans + oriented.span_count; span++)
        *span = (struct texel_span){oriented.width - span->x - span->width, oriented.height - 1 - span->y, span->width};
    return oriented;
}

static void draw_triangle(uint8_t *mask, const struct chart_triangle *chart_triangle, const struct texel_fit *fit,
                          uint32_t padding)
{
    point corners[3];
    struct bounds2 bounds = bounds_empty();
    for (int k = 0; k < 3; k++) {
        corners[k] = texel_fit_apply(fit, point_of(chart_triangle->uvs[k]));
        bounds = bounds_with(bounds, corners[k]);
    }
    uint32_t top = (uint32_t)(cimag(bounds.low) - ROUNDING), bottom = (uint32_t)(cimag(bounds.high) + ROUNDING);
    for (uint32_t y = top; y <= bottom + padding; y++) {
        double span[2] = {creal(bounds.low), creal(bounds.high)};
        if (top < bottom && !triangle_span(corners, y - ROUNDING - padding, y + 1 + ROUNDING, span))
            continue;
        uint32_t left = (uint32_t)(span[0] - ROUNDING), right = (uint32_t)(span[1] + ROUNDING) + padding;
        memset(mask + (size_t)y * (fit->width + padding) + left, 1, right - left + 1);
    }
}

/* A half turn keeps the spans' widths. */
static uint32_t narrowest_span(const struct chart_bitmap *bitmap)
{
    uint32_t narrowest = NONE;
    for (uint32_t i = 0; i < bitmap->orientation_count && i < 2; i++)
        for (uint32_t k = 0; k < bitmap->orientations[i].span_count; k++)
            narrowest =
                bitmap->orientations[i].spans[k].width < narrowest ? bitmap->orientations[i].spans[k].width : narrowest;
    return narrowest;
}

struct chart_bitmap chart_bitmap_of_chart(const struct chart_triangle *triangles, uint32_t count,
                                          const struct texel_fit *fit, uint32_t padding)
{
    uint32_t width = fit->width + padding, height = fit->height + padding;
    assert(width <= UINT16_MAX && height <= UINT16_MAX);
    uint8_t *mask = allocate(width, height);
    if (texel_fit_is_small(fit))
        memset(mask, 1, (size_t)width * height);
    else
        for (uint32_t i = 0; i < count; i++)
            draw_triangle(mask, &triangles[i], fit, padding);
    struct chart_bitmap bitmap = {.orientations = {read_spans(mask, width, height, 1, width, 1)},
                                  .eroded = {read_spans(mask, width, height, 1, width, erosion_depth(height))}};
    for (uint32_t i = 0; i < bitmap.orientations[0].span_count; i++)
        bitmap.area += bitmap.orientations[0].spans[i].width;
    bitmap.orientation_count = bitmap.area < width * height ? 4 : width != height ? 2 : 1;
    if (bitmap.orientation_count > 1) {
        const uint8_t *last_row = mask + (size_t)(height - 1) * width;
        bitmap.orientations[1] = read_spans(last_row, height, width, -(ptrdiff_t)width, 1, 1);
        bitmap.eroded[1] = read_spans(last_row, height, width, -(ptrdiff_t)width, 1, erosion_depth(width));
    }
    for (uint32_t i = 2; i < bitmap.orientation_count; i++) {
        bitmap.orientations[i] = rotated_180(bitmap.orientations[i - 2]);
        bitmap.eroded[i] = rotated_180(bitmap.eroded[i - 2]);
    }
    bitmap.narrowest = narrowest_span(&bitmap);
    free(mask);
    return bitmap;
}

void chart_bitmap_free(struct chart_bitmap *bitmap)
{
    for (uint32_t i = 0; i < bitmap->orientation_count; i++) {
        free(bitmap->orientations[i].spans);
        free(bitmap->eroded[i].spans);
    }
    *bitmap = (struct chart_bitmap){0};
}

point rotate_in_box(const struct texel_fit *fit, point at, uint32_t rotation)
{
    if (rotation & 2)
        at = point_at(fit->width, fit->height) - at;
    return rotation & 1 ? point_at(fit->height - cimag(at), creal(at)) : at;
}
