/* Measures the layouts that the rig builds. */
#include "common/memory.h"
#include "tests/atlas/rig.h"

static double area_of(const vec2 corners[3])
{
    double x = corners[0].x, y = corners[0].y;
    return ((corners[1].x - x) * (corners[2].y - y) - (corners[1].y - y) * (corners[2].x - x)) / 2;
}

double uv_triangle_area(const struct uv_triangle *uv_triangle)
{
    return area_of(uv_triangle->page_coords);
}

static const struct instance *instance_holding(const struct rig *rig, uint32_t triangle)
{
    const struct instance *instance = rig->model.instances + rig->model.instance_count - 1;
    while (instance->first_triangle > triangle)
        instance--;
    return instance;
}

vec3 rig_corner(const struct rig *rig, const struct uv_triangle *uv_triangle, int corner)
{
    const struct instance *instance = instance_holding(rig, uv_triangle->triangle);
    const vec3 *positions =
        rig->model.primitives[instance->primitive].positions + 3 * (uv_triangle->triangle - instance->first_triangle);
    vec3 local = interpolate3(positions[0], positions[1 + instance->mirrored], positions[2 - instance->mirrored],
                              uv_triangle->barycentrics[corner]);
    return product(local, (vec3){instance->matrix[0][0], instance->matrix[1][1], instance->matrix[2][2]});
}

static void check_pages(const struct rig *rig)
{
    for (const struct page *page = rig->layout.pages; page < rig->layout.pages + rig->layout.page_count; page++)
        CHECK_THAT(page->width % 4 == 0 && page->height % 4 == 0 && page->width <= rig->job.lightmap_size
                       && page->height <= rig->job.lightmap_size,
                   "a page is %u by %u", page->width, page->height);
    size_t outside = 0;
    uint32_t margin = rig->job.padding / 2;
    for (size_t i = 0; i < 3 * rig->layout.uv_triangle_count; i++) {
        struct page page = rig->layout.pages[rig->layout.uv_triangles[i / 3].page];
        vec2 place = rig->layout.uv_triangles[i / 3].page_coords[i % 3];
        outside += lesser(place.x, place.y) < margin || lesser(page.width - place.x, page.height - place.y) < margin;
    }
    CHECK_THAT(outside == 0, "%zu corners are off their pages, or in the margins", outside);
}

static void check_triangles_are_whole(const struct rig *rig)
{
    double *shares = allocate(rig->model.triangle_count, sizeof *shares);
    for (size_t i = 0; i < rig->layout.uv_triangle_count; i++)
        shares[rig->layout.uv_triangles[i].triangle] += 2 * fabs(area_of(rig->layout.uv_triangles[i].barycentrics));
    size_t wrong = 0;
    for (uint32_t i = 0; i < rig->model.triangle_count; i++)
        wrong += fabs(shares[i] - instance_holding(rig, i)->lightmapped) > 1e-4;
    CHECK_THAT(wrong == 0, "%zu triangles are not covered exactly once", wrong);
    free(shares);
}

void rig_build(struct rig *rig)
{
    REQUIRE(CHECK_THAT(rig_try(rig), "%s", rig->error.message));
    check_pages(rig);
    check_triangles_are_whole(rig);
    for (size_t i = 1; i < rig->atlas.placement_count; i++)
        REQUIRE(rig->atlas.placements[i - 1].instance <= rig->atlas.placements[i].instance);
}

/* Returns whether a square of half-width `reach` about a point overlaps the triangle, given that their boxes
 * overlap. */
static bool touches(const struct uv_triangle *uv_triangle, double x, double y, double reach)
{
    double facing = uv_triangle_area(uv_triangle) > 0 ? 1 : -1;
    for (int k = 0; k < 3; k++) {
        vec2 from = uv_triangle->page_coords[k], to = uv_triangle->page_coords[(k + 1) % 3];
        double dx = (double)to.x - from.x, dy = (double)to.y - from.y;
        if (facing * (dx * (y - from.y) - dy * (x - from.x)) + reach * (fabs(dx) + fabs(dy)) <= 0)
            return false;
    }
    return true;
}

struct lattice {
    uint32_t *owners; /* plus 1 */
    size_t width, height;
    double step, reach;
};

static size_t claim(struct lattice *lattice, const struct uv_triangle *uv_triangle, uint32_t owner)
{
    const vec2 *at = uv_triangle->page_coords;
    double step = lattice->step, reach = lattice->reach;
    double left = lesser(at[0].x, lesser(at[1].x, at[2].x)) - reach,
           top = lesser(at[0].y, lesser(at[1].y, at[2].y)) - reach;
    double right = greater(at[0].x, greater(at[1].x, at[2].x)) + reach;
    double bottom = greater(at[0].y, greater(at[1].y, at[2].y)) + reach;
    size_t clashes = 0;
    for (size_t y = (size_t)fmax(ceil(top / step), 0); y < lattice->height && y * step < bottom; y++)
        for (size_t x = (size_t)fmax(ceil(left / step), 0); x < lattice->width && x * step < right; x++)
            if (touches(uv_triangle, x * step, y * step, reach)) {
                uint32_t *seen = &lattice->owners[y * lattice->width + x];
                clashes += *seen && *seen != owner + 1;
                *seen = owner + 1;
            }
    return clashes;
}

/* If `reach` is 0, each triangle counts as its own owner. */
size_t rig_count_shared(const struct rig *rig, double step, double reach)
{
    size_t clashes = 0;
    for (uint32_t page = 0; page < rig->layout.page_count; page++) {
        struct page size = rig->layout.pages[page];
        struct lattice lattice = {NULL, (size_t)(size.width / step), (size_t)(size.height / step), step, reach};
        lattice.owners = allocate(lattice.width * lattice.height, sizeof *lattice.owners);
        for (uint32_t i = 0; i < rig->layout.uv_triangle_count; i++)
            if (rig->layout.uv_triangles[i].page == page && uv_triangle_area(&rig->layout.uv_triangles[i]) != 0)
                clashes +=
                    claim(&lattice, &rig->layout.uv_triangles[i], reach > 0 ? rig->layout.uv_triangles[i].chart : i);
        free(lattice.owners);
    }
    return clashes;
}

void rig_check_apart(const struct rig *rig)
{
    /* A lattice of quarter texels has every texel's middle, which a bilinear lookup reads from up to 1 away. */
    CHECK(rig->job.padding == 0 || rig_count_shared(rig, 0.25, rig->job.padding / 2.0) == 0);
    CHECK(rig_count_shared(rig, 0.3717, 0) == 0);
}

uint32_t rig_chart_count(const struct rig *rig)
{
    uint32_t count = 0;
    for (size_t i = 0; i < rig->layout.uv_triangle_count; i++)
        count = rig->layout.uv_triangles[i].chart < count ? count : rig->layout.uv_triangles[i].chart + 1;
    return count;
}

uint32_t rig_chart_of(const struct rig *rig, uint32_t triangle)
{
    for (size_t i = 0; i < rig->layout.uv_triangle_count; i++)
        if (rig->layout.uv_triangles[i].triangle == triangle)
            return rig->layout.uv_triangles[i].chart;
    return NONE;
}

double rig_occupancy(const struct rig *rig)
{
    double charted = 0, all = 0;
    for (size_t i = 0; i < rig->layout.uv_triangle_count; i++)
        charted += fabs(uv_triangle_area(&rig->layout.uv_triangles[i]));
    for (size_t i = 0; i < rig->layout.page_count; i++)
        all += (double)rig->layout.pages[i].width * rig->layout.pages[i].height;
    return charted / all;
}

double rig_share_stretched(const struct rig *rig, double factor)
{
    double stretched = 0, all = 0;
    for (const struct uv_triangle *uv_triangle = rig->layout.uv_triangles;
         uv_triangle < rig->layout.uv_triangles + rig->layout.uv_triangle_count; uv_triangle++) {
        double density = rig->atlas.texels_per_unit * instance_holding(rig, uv_triangle->triangle)->texel_scale;
        vec3 corners[3];
        for (int k = 0; k < 3; k++)
            corners[k] = scaled(minus(rig_corner(rig, uv_triangle, k), rig_corner(rig, uv_triangle, 0)), density);
        double area = length3(cross3(corners[1], corners[2])) / 2;
        bool even = fabs(log(fabs(uv_triangle_area(uv_triangle)) / area)) < 2 * log(factor);
        for (int k = 0; k < 3; k++) {
            vec2 from = uv_triangle->page_coords[k], to = uv_triangle->page_coords[(k + 1) % 3];
            double ratio = hypotf(to.x - from.x, to.y - from.y) / length3(minus(corners[k], corners[(k + 1) % 3]));
            even &= fabs(log(ratio)) < log(factor);
        }
        stretched += even ? 0 : area;
        all += area;
    }
    return stretched / all;
}
