/* Decides whether a mesh's authored lightmap UVs can be used, and at what size. */
#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/welded_mesh.h"

enum { OVERLAP_GRID_SIDE = 256 }; /* the most cells a side in the first test for overlaps */
enum { MAX_CHECKED_SIDE = 4096 }; /* texels; islands that are apart at this size are apart at any greater one */
enum { ENLARGEMENT_STEPS = 4 };
enum { MAX_FOLD_TEXELS = 8 }; /* how far an island may fold over itself */
enum { MIN_OVERLAP = 6 };     /* the smallest overlap that counts, in quarters of a texel */

/* These limits are fractions of the surface's area or of its texels. */
static const double MAX_COLLAPSED = 0.02, MAX_UNEVEN = 0.15, MAX_OVERLAPPING = 0.02;
static const double MAX_SHARED = 0.05; /* texels that two islands cover, at the largest enlargement */
/* texels that bilinear lookups read for two islands; more are a reason to enlarge */
static const double MAX_MIXED = 0.0005;
static const double MIN_FILLED = 0.02;    /* of the UVs' bounding box */
static const double UNEVEN = 2.5;         /* A density this many times over or under the mean is uneven. */
static const double MAX_OFFSET = 1 << 18; /* texels from UV (0, 0), beyond which floats are too coarse */

static bool read_triangles(const struct welded_mesh *mesh, struct chart_set *chart_set)
{
    for (uint32_t i = 0; i < mesh->primitive_count; i++) {
        const struct primitive *primitive = &mesh->primitives[i];
        for (uint32_t triangle = 0; triangle < primitive->triangle_count; triangle++) {
            struct chart_triangle chart_triangle = whole_chart_triangle(mesh->first_triangles[i] + triangle, 0);
            for (uint32_t k = 0; k < 3; k++) {
                chart_triangle.uvs[k] = primitive->lightmap_uvs[primitive->corners[3 * triangle + k]];
                if (!isfinite(chart_triangle.uvs[k].x) || !isfinite(chart_triangle.uvs[k].y))
                    return false;
            }
            APPEND(chart_set->triangles, chart_set->triangle_count, chart_triangle);
        }
    }
    chart_set_gather(chart_set, 1);
    return true;
}

/* Two triangles are in one island if they share a welded point and have the same UV there. */
static void find_islands(const struct patch *surface, struct authored_uvs *authored)
{
    enum { MAX_COMPARED = 32 };
    const struct chart_triangle *triangles = authored->chart_set.triangles;
    struct buckets corners = buckets_sort(surface->corners, 3 * surface->face_count, surface->point_count);
    authored->islands = sets_create(surface->face_count);
    for (uint32_t at = 0; at < surface->point_count; at++)
        for (uint32_t i = corners.starts[at]; i < corners.starts[at + 1]; i++)
            for (uint32_t j = i; j-- > corners.starts[at] && i - j <= MAX_COMPARED;) {
                uint32_t a = corners.items[i], b = corners.items[j];
                if (point_of(triangles[a / 3].uvs[a % 3]) == point_of(triangles[b / 3].uvs[b % 3])) {
                    sets_join(authored->islands, a / 3, b / 3);
                    break;
                }
            }
    authored->island_count = sets_number(authored->islands, surface->face_count);
    buckets_free(&corners);
}

/* Returns the mean length on the mesh of a unit step in u and in v. The two differ if the UVs were made for an image
 * that is not square. */
static point find_unit(const struct welded_mesh *mesh, const struct chart_set *chart_set)
{
    double along_u = 0, along_v = 0;
    for (uint32_t i = 0; i < chart_set->triangle_count; i++) {
        const vec2 *uvs = chart_set->triangles[i].uvs;
        vec3 origin = corner_point(&mesh->surface, 3 * i);
        vec3 second = minus(corner_point(&mesh->surface, 3 * i + 1), origin);
        vec3 third = minus(corner_point(&mesh->surface, 3 * i + 2), origin);
        if (mesh->surface.faces[i].area > 0 && chart_triangle_area(&chart_set->triangles[i]) > 0) {
            along_u += length3(plus_scaled(scaled(second, uvs[2].y - uvs[0].y), third, uvs[0].y - uvs[1].y));
            along_v += length3(plus_scaled(scaled(second, uvs[2].x - uvs[0].x), third, uvs[0].x - uvs[1].x));
        }
    }
    double aspect = along_u > 0 && along_v > 0 ? sqrt(along_u / along_v) : 1;
    return sqrt(mesh->area / chart_set->charts[0].area) * point_at(aspect, 1 / aspect);
}

/* Returns the fraction of the surface whose texel density is not between these multiples of the mean. */
static double fraction_outside(const struct welded_mesh *mesh, const struct chart_set *chart_set, double low,
                               double high)
{
    double outside = 0, mean = chart_set->charts[0].area / mesh->area;
    for (uint32_t i = 0; i < chart_set->triangle_count; i++) {
        double area = mesh->surface.faces[i].area,
               ratio = chart_triangle_area(&chart_set->triangles[i]) / (area * mean);
        outside += ratio < low * low || ratio > high * high ? area : 0;
    }
    return outside / mesh->area;
}

/* A grid over the UVs, with a border of one cell, that records who covers each cell. */
struct uv_grid {
    const struct welded_mesh *mesh;
    struct texel_fit fit;
    double dilation;          /* A triangle covers the cells whose centres are within this many cells of it. */
    const uint32_t *owner_of; /* each triangle's owner, or NULL if each triangle is its own */
    uint32_t *owners;         /* each cell's owner plus 1, or NONE if it has several */
    size_t claimed, contested;
    struct island_cells *islands; /* set only while count_cells runs */
};

/* Visits the cells [first, end) of one row, which a triangle covers. */
typedef void span_visitor(struct uv_grid *grid, uint32_t triangle, uint32_t *first, const uint32_t *end);

/* Gives a triangle's corners on the grid, where the centres of cells are at whole numbers. */
static void corners_in_cells(const struct uv_grid *grid, uint32_t triangle, point corners[3])
{
    const struct chart_triangle *chart_triangle = &grid->mesh->authored.chart_set.triangles[triangle];
    point middle = point_at(0.5, 0.5 + 1e-6); /* The offset avoids the diagonals that edges often follow. */
    for (int k = 0; k < 3; k++)
        corners[k] = texel_fit_apply(&grid->fit, point_of(chart_triangle->uvs[k])) + point_at(1, 1) - middle;
}

static void scan_triangle(struct uv_grid *grid, uint32_t triangle, span_visitor *visit)
{
    point corners[3];
    corners_in_cells(grid, triangle, corners);
    struct bounds2 bounds = bounds_empty();
    for (int k = 0; k < 3; k++)
        bounds = bounds_with(bounds, corners[k]);
    double span[2], dilation = grid->dilation;
    for (size_t y = (size_t)(cimag(bounds.low) - dilation + 1); y < cimag(bounds.high) + dilation; y++) {
        uint32_t *row = grid->owners + y * (grid->fit.width + 2);
        if (triangle_span(corners, y - dilation, y + dilation, span))
            visit(grid, triangle, row + (size_t)(span[0] - dilation + 1), row + (size_t)ceil(span[1] + dilation));
    }
}

static void scan_triangles(struct uv_grid *grid, span_visitor *visit)
{
    const struct chart_set *chart_set = &grid->mesh->authored.chart_set;
    for (uint32_t i = 0; i < chart_set->triangle_count; i++)
        if (grid->mesh->surface.faces[i].area > 0 && chart_triangle_area(&chart_set->triangles[i]) > 0)
            scan_triangle(grid, i, visit);
}

static void claim(struct uv_grid *grid, uint32_t triangle, uint32_t *first, const uint32_t *end)
{
    uint32_t owner = 1 + (grid->owner_of ? grid->owner_of[triangle] : triangle);
    for (uint32_t *cell = first; cell < end; cell++) {
        bool contested = *cell && *cell != owner;
        grid->claimed += !*cell;
        grid->contested += contested && *cell != NONE;
        *cell = contested ? NONE : owner;
    }
}

/* The caller frees `owners`. */
static struct uv_grid uv_grid_create(const struct welded_mesh *mesh, point scale, const uint32_t *owner_of,
                                     double dilation)
{
    struct uv_grid grid = {mesh, texel_fit_of(mesh->authored.chart_set.charts[0].bounds, scale, MAX_CHECKED_SIDE),
                           dilation, .owner_of = owner_of};
    grid.owners = allocate((size_t)(grid.fit.width + 2) * (grid.fit.height + 2), sizeof *grid.owners);
    return grid;
}

/* Returns the fraction of the covered cells that have two or more owners. */
static double fraction_contested(const struct welded_mesh *mesh, point scale, const uint32_t *owner_of, double dilation)
{
    struct uv_grid grid = uv_grid_create(mesh, scale, owner_of, dilation);
    scan_triangles(&grid, claim);
    free(grid.owners);
    return grid.claimed ? (double)grid.contested / grid.claimed : 0;
}

struct island_cells {
    size_t all, contested;
    size_t solid; /* contested cells in a contested 2 x 2 block, which leaves out slivers along edges */
};

static void count_cells(struct uv_grid *grid, uint32_t triangle, uint32_t *first, const uint32_t *end)
{
    struct island_cells *island = &grid->islands[grid->mesh->authored.islands[triangle]];
    size_t below = grid->fit.width + 2;
    for (uint32_t *cell = first; cell < end; cell++) {
        island->all++;
        island->contested += *cell == NONE;
        island->solid += *cell == NONE && cell[1] == NONE && cell[below] == NONE && cell[below + 1] == NONE;
    }
}

/* Returns the point in a triangle's plane whose UV is the cell's centre. */
static vec3 point_under(const struct uv_grid *grid, uint32_t triangle, const uint32_t *cell)
{
    point corners[3];
    corners_in_cells(grid, triangle, corners);
    size_t index = cell - grid->owners, row = index / (grid->fit.width + 2);
    point middle = point_at(index % (grid->fit.width + 2), row) - corners[0];
    double area = 2 * signed_area(corners);
    vec2 barycentrics = {point_cross(middle, corners[2] - corners[0]) / area,
                         point_cross(corners[1] - corners[0], middle) / area};
    const struct patch *surface = &grid->mesh->surface;
    return interpolate3(corner_point(surface, 3 * triangle), corner_point(surface, 3 * triangle + 1),
                        corner_point(surface, 3 * triangle + 2), barycentrics);
}

/* Triangles that coincide and face the same way get the same light, so they may share a cell. Unwrappers also often
 * fold an island by a few texels. That only blurs its light by as much, unless the two layers lie back to back. */
static bool may_share_cell(const struct uv_grid *grid, uint32_t a, uint32_t b, const uint32_t *cell)
{
    const struct welded_mesh *mesh = grid->mesh;
    double texel = 2 * creal(mesh->authored.chart_set.unit) / creal(grid->fit.scale);
    double apart = length3(minus(point_under(grid, a, cell), point_under(grid, b, cell))) / texel;
    float cosine = dot3(mesh->surface.faces[a].normal, mesh->surface.faces[b].normal);
    return mesh->authored.islands[a] == mesh->authored.islands[b] ? apart <= MAX_FOLD_TEXELS && cosine > -0.9f
                                                                  : apart <= 1 && cosine > 0.9f;
}

static void claim_by_position(struct uv_grid *grid, uint32_t triangle, uint32_t *first, const uint32_t *end)
{
    for (uint32_t *cell = first; cell < end; cell++)
        if (!*cell) {
            *cell = triangle + 1;
        } else if (*cell != NONE && !may_share_cell(grid, triangle, *cell - 1, cell)) {
            *cell = NONE;
            grid->contested++;
        }
}

/* Returns whether any island overlaps another, or itself, by more than about a texel, however small a part of the
 * mesh it is. `scale` converts UV to texels, and the grid has four cells to a texel. */
static bool has_overlapping_island(const struct welded_mesh *mesh, point scale)
{
    struct uv_grid grid = uv_grid_create(mesh, 2 * scale, NULL, 0);
    scan_triangles(&grid, claim_by_position);
    bool found = false;
    if (grid.contested >= MIN_OVERLAP) {
        grid.islands = allocate(mesh->authored.island_count, sizeof *grid.islands);
        scan_triangles(&grid, count_cells);
        for (const struct island_cells *at = grid.islands; at < grid.islands + mesh->authored.island_count; at++)
            found |= at->solid >= MIN_OVERLAP || (at->contested >= MIN_OVERLAP && 2 * at->contested >= at->all);
        free(grid.islands);
    }
    free(grid.owners);
    return found;
}

static const char *find_problem(const struct welded_mesh *mesh)
{
    const struct chart_set *chart_set = &mesh->authored.chart_set;
    point size = bounds_size(chart_set->charts[0].bounds);
    double side = min_double(OVERLAP_GRID_SIDE, 32 * sqrt(chart_set->triangle_count));
    if (fraction_outside(mesh, chart_set, 1e-3, INFINITY) > MAX_COLLAPSED)
        return "have no area in places";
    if (fraction_contested(mesh, point_at(side / creal(size), side / cimag(size)), NULL, 0) > MAX_OVERLAPPING)
        return "overlap";
    if (fraction_outside(mesh, chart_set, 1 / UNEVEN, UNEVEN) > MAX_UNEVEN)
        return "are very uneven in density";
    if (chart_set->charts[0].area < MIN_FILLED * creal(size) * cimag(size))
        return "are too scattered";
    return NULL;
}

/* Reads the UVs. Returns why there are none to keep, or NULL if there is nothing to warn of. */
static const char *read_uvs(struct welded_mesh *mesh)
{
    uint32_t present = 0;
    for (uint32_t i = 0; i < mesh->primitive_count; i++)
        present += mesh->primitives[i].lightmap_uvs != NULL;
    if (present < mesh->primitive_count)
        return present ? "are missing from some of its primitives" : mesh->uvs == UVS_KEEP ? "are missing" : NULL;
    struct chart_set chart_set = {0};
    const char *problem = NULL;
    if (!read_triangles(mesh, &chart_set))
        problem = "are not all finite";
    else if (!(chart_set.charts[0].area > 0))
        problem = "have no area";
    if (problem)
        chart_set_free(&chart_set);
    mesh->authored.chart_set = chart_set;
    return problem;
}

void mesh_read_uvs(struct welded_mesh *mesh)
{
    struct authored_uvs *authored = &mesh->authored;
    if (!(mesh->area > 0))
        return;
    authored->problem = read_uvs(mesh);
    if (!authored->chart_set.triangles)
        return;
    authored->chart_set.unit = find_unit(mesh, &authored->chart_set);
    authored->problem = find_problem(mesh);
    find_islands(&mesh->surface, authored);
}

struct uv_check mesh_check_uvs(const struct welded_mesh *mesh, double density, uint32_t max_side)
{
    assert(mesh->authored.chart_set.chart_count == 1 && mesh->object_count > 0);
    const struct authored_uvs *authored = &mesh->authored;
    if (authored->problem)
        return (struct uv_check){1, authored->problem};
    point scale = authored->chart_set.unit * density;
    struct bounds2 bounds = authored->chart_set.charts[0].bounds;
    if (point_length(point_scaled(bounds.low, scale)) > MAX_OFFSET)
        return (struct uv_check){1, "are too small for their distance from (0, 0)"};
    /* The smallest object is checked first, but an overlap shows most on the largest, so test at that size. */
    if (has_overlapping_island(mesh, scale * (mesh->objects[mesh->object_count - 1].scale / mesh->objects->scale)))
        return (struct uv_check){1, "overlap"};
    if (authored->island_count < 2)
        return (struct uv_check){1, NULL};
    point size = point_scaled(bounds_size(bounds), scale);
    double filling_page = max_side / max_double(creal(size), cimag(size)), enlargement = 1;
    for (int step = 0; step <= ENLARGEMENT_STEPS; step++) {
        double next = 1 + (double)step / ENLARGEMENT_STEPS;
        enlargement =
            enlargement < filling_page && filling_page < next && step < ENLARGEMENT_STEPS ? filling_page : next;
        if (fraction_contested(mesh, scale * enlargement, authored->islands, 1) <= MAX_MIXED)
            return (struct uv_check){enlargement, NULL};
    }
    bool usable = fraction_contested(mesh, scale * enlargement, authored->islands, 0.5) <= MAX_SHARED;
    return (struct uv_check){enlargement, usable ? NULL : "share texels at this density"};
}
