#include "coordinator/atlas/chart_bitmap.h"

#include <string.h>

#include "common/memory.h"

static const double ROUNDING = 1.0 / 256; /* texels: how far an edge may move on its way to a page */

/* Puts the spans in the order that struct pose describes, by stepping through them by the golden ratio. */
static void scatter_spans(struct pose *pose)
{
    uint32_t count = pose->span_count, cycle = 1, widest = 0, taken = 0;
    while (cycle < count)
        cycle *= 2;
    for (uint32_t i = 0; i < count; i++)
        widest = pose->spans[i].width > pose->spans[widest].width ? i : widest;
    struct span *scattered = allocate(count, sizeof *scattered);
    for (uint32_t at = widest, step = (uint32_t)(0.618 * cycle) | 1; taken < count; at = (at + step) & (cycle - 1))
        if (at < count)
            scattered[taken++] = pose->spans[at];
    free(pose->spans);
    pose->spans = scattered;
}

static struct pose box_pose(uint32_t width, uint32_t height)
{
    struct pose pose = {allocate(height, sizeof(struct span)), height, width, height};
    for (uint32_t y = 0; y < height; y++)
        pose.spans[y] = (struct span){0, y, width};
    scatter_spans(&pose);
    return pose;
}

struct stencil stencil_of_box(const struct fit *fit, uint32_t padding)
{
    uint32_t width = fit->width + padding, height = fit->height + padding;
    return (struct stencil){.poses = {box_pose(width, height)}, .pose_count = 1, .area = width * height};
}

/* Whether so many texels are set from this one down. */
static bool is_deep(const uint8_t *texel, ptrdiff_t down, uint32_t depth)
{
    for (uint32_t y = 0; y < depth; y++)
        if (!texel[y * down])
            return false;
    return true;
}

/* Reads a picture in which a step right and a step down are these many bytes, leaving out what is not `depth` deep. */
static struct pose read_pose(const uint8_t *first, uint32_t width, uint32_t height, ptrdiff_t right, ptrdiff_t down,
                             uint32_t depth)
{
    struct pose pose = {.width = width, .height = height + 1 - depth};
    for (uint32_t y = 0; y < pose.height; y++)
        for (uint32_t x = 0; x < width; x++) {
            uint32_t start = x;
            while (x < width && is_deep(first + x * right + y * down, down, depth))
                x++;
            if (x > start)
                APPEND(pose.spans, pose.span_count, (struct span){start, y, x - start});
        }
    scatter_spans(&pose);
    return pose;
}

/* A deeper core rules out more rows at a time, but fits more often where its pose does not. */
static uint32_t core_depth(uint32_t height)
{
    return height < 12 ? 1 + height / 4 : 4;
}

static struct pose half_turned(struct pose pose)
{
    pose.spans = duplicate(pose.spans, pose.span_count, sizeof *pose.spans);
    for (struct span *span = pose.spans; span < pose.spans + pose.span_count; span++)
        *span = (struct span){pose.width - span->x - span->width, pose.height - 1 - span->y, span->width};
    return pose;
}

static void draw_piece(uint8_t *picture, const struct chart_triangle *chart_triangle, const struct fit *fit,
                       uint32_t padding)
{
    point corners[3];
    struct bounds bounds = bounds_empty();
    for (int k = 0; k < 3; k++) {
        corners[k] = fit_place(fit, point_of(chart_triangle->uvs[k]));
        bounds = bounds_with(bounds, corners[k]);
    }
    uint32_t top = (uint32_t)(cimag(bounds.low) - ROUNDING), bottom = (uint32_t)(cimag(bounds.high) + ROUNDING);
    for (uint32_t y = top; y <= bottom + padding; y++) {
        double span[2] = {creal(bounds.low), creal(bounds.high)};
        if (top < bottom && !triangle_span(corners, y - ROUNDING - padding, y + 1 + ROUNDING, span))
            continue;
        uint32_t left = (uint32_t)(span[0] - ROUNDING), right = (uint32_t)(span[1] + ROUNDING) + padding;
        memset(picture + (size_t)y * (fit->width + padding) + left, 1, right - left + 1);
    }
}

struct stencil stencil_of_chart(const struct chart_triangle *triangles, uint32_t count, const struct fit *fit,
                                uint32_t padding)
{
    uint32_t width = fit->width + padding, height = fit->height + padding;
    uint8_t *picture = allocate(width, height);
    if (fit->width == 1 || fit->height == 1)
        memset(picture, 1, (size_t)width * height);
    else
        for (uint32_t i = 0; i < count; i++)
            draw_piece(picture, &triangles[i], fit, padding);
    struct stencil stencil = {.poses = {read_pose(picture, width, height, 1, width, 1)},
                              .cores = {read_pose(picture, width, height, 1, width, core_depth(height))}};
    for (uint32_t i = 0; i < stencil.poses[0].span_count; i++)
        stencil.area += stencil.poses[0].spans[i].width;
    stencil.pose_count = stencil.area < width * height ? 4 : width != height ? 2 : 1;
    if (stencil.pose_count > 1) {
        const uint8_t *last_row = picture + (size_t)(height - 1) * width;
        stencil.poses[1] = read_pose(last_row, height, width, -(ptrdiff_t)width, 1, 1);
        stencil.cores[1] = read_pose(last_row, height, width, -(ptrdiff_t)width, 1, core_depth(width));
    }
    for (uint32_t i = 2; i < stencil.pose_count; i++) {
        stencil.poses[i] = half_turned(stencil.poses[i - 2]);
        stencil.cores[i] = half_turned(stencil.cores[i - 2]);
    }
    free(picture);
    return stencil;
}

void stencil_free(struct stencil *stencil)
{
    for (uint32_t i = 0; i < stencil->pose_count; i++) {
        free(stencil->poses[i].spans);
        free(stencil->cores[i].spans);
    }
    *stencil = (struct stencil){0};
}

point turned_place(const struct fit *fit, point place, uint32_t turns)
{
    if (turns & 2)
        place = point_at(fit->width, fit->height) - place;
    return turns & 1 ? point_at(fit->height - cimag(place), creal(place)) : place;
}
