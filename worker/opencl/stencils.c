#include "worker/opencl/stencils.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/passage.h"

enum { MOST_PIXELS = 1 << 12 }; /* under one cell: a larger one stays unsure, unread */

struct cutting {
    const struct scene *scene;
    uint32_t *triangles;
    struct stencil *stencils;
};

/* The columns or rows that filtering reads, both ends included, before they are wrapped. */
struct range {
    double first, last;
};

static struct range pixels_under(float low, float high, uint32_t size)
{
    double rounding = 0x1p-18 * (1 + fmax(fabs((double)low), fabs((double)high)));
    return (struct range){floor((low - rounding) * size - 0.5), floor((high + rounding) * size + 0.5)};
}

static uint32_t wrap_far_pixel(int64_t pixel, int64_t size, uint32_t wrap)
{
    if (pixel >= 0 && pixel < size)
        return pixel;
    if (wrap == WRAP_CLAMP)
        return pixel < 0 ? 0 : size - 1;
    int64_t period = wrap == WRAP_REPEAT ? size : 2 * size, within = (pixel % period + period) % period;
    return within < size ? within : period - 1 - within;
}

/* What presence a pixel's alpha gives anywhere on the triangle, with room for the rounding of the filter. */
static enum stencil_mark mark_of(struct coat coat, uint32_t pixel)
{
    float alpha = coat.material->alpha * (float)(pixel >> 24) / 255;
    float least = alpha * lesser(coat.a->alpha, lesser(coat.b->alpha, coat.c->alpha));
    float most = alpha * greater(coat.a->alpha, greater(coat.b->alpha, coat.c->alpha));
    if (coat.material->flags & MATERIAL_BLEND)
        return least >= 1 ? STENCIL_SOLID : most == 0 ? STENCIL_CLEAR : STENCIL_UNSURE;
    float cutoff = coat.material->alpha_cutoff;
    return least * 0.9999f >= cutoff ? STENCIL_SOLID : most * 1.0001f < cutoff ? STENCIL_CLEAR : STENCIL_UNSURE;
}

static enum stencil_mark mark_between(const struct scene *scene, struct coat coat, vec2 low, vec2 high)
{
    struct map map = coat.material->maps[MAP_BASE];
    struct range across = pixels_under(low.x, high.x, map.width), down = pixels_under(low.y, high.y, map.height);
    if (!((across.last - across.first + 1) * (down.last - down.first + 1) <= MOST_PIXELS))
        return STENCIL_UNSURE;
    uint32_t least = UINT32_MAX, most = 0; /* Alpha is the top byte. */
    for (int64_t y = (int64_t)down.first; y <= (int64_t)down.last; y++) {
        const uint32_t *row =
            scene->pixels + map.first_pixel + (size_t)wrap_far_pixel(y, map.height, map.wrap_v) * map.width;
        for (int64_t x = (int64_t)across.first; x <= (int64_t)across.last; x++) {
            uint32_t pixel = row[wrap_far_pixel(x, map.width, map.wrap_u)];
            least = pixel < least ? pixel : least, most = pixel > most ? pixel : most;
        }
    }
    return mark_of(coat, least) == mark_of(coat, most) ? mark_of(coat, least) : STENCIL_UNSURE;
}

/* A cell on the far edge is half on the triangle. Each is taken a little larger, for the rounding of a hit. */
static enum stencil_mark mark_cell(const struct scene *scene, struct coat coat, uint32_t column, uint32_t row)
{
    vec2 low = {FAR, FAR}, high = {-FAR, -FAR};
    for (uint32_t corner = 0; corner < (column + row + 1 < STENCIL_SIDE ? 4 : 3); corner++) {
        vec2 weights = {((float)column + (corner & 1 ? 1.002f : -0.001f)) / STENCIL_SIDE,
                        ((float)row + (corner & 2 ? 1.002f : -0.001f)) / STENCIL_SIDE};
        vec2 uv = interpolate2(coat.a->uvs[MAP_BASE], coat.b->uvs[MAP_BASE], coat.c->uvs[MAP_BASE], weights);
        if (!isfinite(uv.x + uv.y))
            return STENCIL_UNSURE;
        low = (vec2){lesser(low.x, uv.x), lesser(low.y, uv.y)};
        high = (vec2){greater(high.x, uv.x), greater(high.y, uv.y)};
    }
    return mark_between(scene, coat, low, high);
}

/* Nothing of a level of detail is solid to every ray. */
static void cut_stencil(const struct scene *scene, struct triangle triangle, struct stencil *stencil)
{
    struct coat coat = coat_at(scene, triangle, (vec2){0, 0});
    if (!(coat.material->flags & (MATERIAL_MASK | MATERIAL_BLEND)) || coat.material->transmission > 0
        || !coat_has_map(coat, MAP_BASE))
        return;
    for (uint32_t row = 0; row < STENCIL_SIDE; row++)
        for (uint32_t column = 0; column + row < STENCIL_SIDE; column++) {
            uint32_t cell = stencil_cell(column, row), mark = mark_cell(scene, coat, column, row);
            if (mark != STENCIL_SOLID || !scene->surfaces[triangle.surface].group)
                stencil->words[cell / 16] |= mark << cell % 16 * 2;
        }
}

static void cut_stencils(void *context, size_t first, size_t end)
{
    const struct cutting *cutting = context;
    for (size_t i = first; i < end; i++)
        cut_stencil(cutting->scene, cutting->scene->triangles[cutting->triangles[i]], &cutting->stencils[i]);
}

struct stencil *stencils_cut(const struct scene *scene, size_t *count)
{
    struct cutting cutting = {.scene = scene};
    *count = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++)
        if (surface_may_pass(scene, &scene->surfaces[scene->triangles[i].surface]))
            APPEND(cutting.triangles, *count, i);
    cutting.stencils = allocate(*count, sizeof *cutting.stencils);
    parallel_for(*count, 256, cut_stencils, &cutting);
    free(cutting.triangles);
    return cutting.stencils;
}
