/* Whether the lightmap UVs that a mesh came with can be used, and at what size. */
#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/welded_mesh.h"

enum { PROBE_SIDE = 256 };      /* samples across the UVs when looking for overlaps, at most */
enum { LONGEST_JUDGED = 4096 }; /* texels: islands that are apart at this size are apart at any greater */
enum { WIDENING_STEPS = 4 };
enum { DEEPEST_FOLD = 8 };  /* texels */
enum { LEAST_OVERLAP = 6 }; /* quarters of a texel that count as an overlap */

/* Limits, as shares of the surface or of the texels. */
static const double MOST_COLLAPSED = 0.02, MOST_UNEVEN = 0.15, MOST_OVERLAPPING = 0.02;
static const double MOST_SHARED = 0.05;    /* covered by two islands, at the widest */
static const double MOST_MIXED = 0.0005;   /* read from two islands, or they are widened */
static const double LEAST_FILLED = 0.02;   /* of their box */
static const double UNEVEN = 2.5;          /* a density this many times over or under the mean */
static const double MOST_OFFSET = 1 << 18; /* texels from UV (0, 0): beyond, floats are too coarse to place them */

static bool read_pieces(const struct shape *shape, struct charting *charting)
{
    for (uint32_t i = 0; i < shape->primitive_count; i++) {
        const struct primitive *primitive = &shape->primitives[i];
        for (uint32_t triangle = 0; triangle < primitive->triangle_count; triangle++) {
            struct chart_triangle chart_triangle = whole_piece(shape->first_triangles[i] + triangle, 0);
            for (uint32_t k = 0; k < 3; k++) {
                chart_triangle.uvs[k] = primitive->lightmap_uvs[primitive->corners[3 * triangle + k]];
                if (!isfinite(chart_triangle.uvs[k].x) || !isfinite(chart_triangle.uvs[k].y))
                    return false;
            }
            APPEND(charting->triangles, charting->triangle_count, chart_triangle);
        }
    }
    charting_gather(charting, 1);
    return true;
}

/* Triangles hang together where they have a point of the surface at the same UV. */
static void find_islands(const struct patch *surface, struct authored *authored)
{
    enum { MOST_COMPARED = 32 };
    const struct chart_triangle *triangles = authored->charting.triangles;
    struct buckets corners = buckets_sort(surface->corners, 3 * surface->face_count, surface->point_count);
    authored->islands = sets_create(surface->face_count);
    for (uint32_t at = 0; at < surface->point_count; at++)
        for (uint32_t i = corners.starts[at]; i < corners.starts[at + 1]; i++)
            for (uint32_t j = i; j-- > corners.starts[at] && i - j <= MOST_COMPARED;) {
                uint32_t a = corners.items[i], b = corners.items[j];
                if (point_of(triangles[a / 3].uvs[a % 3]) == point_of(triangles[b / 3].uvs[b % 3])) {
                    sets_join(authored->islands, a / 3, b / 3);
                    break;
                }
            }
    authored->island_count = sets_number(authored->islands, surface->face_count);
    buckets_free(&corners);
}

/* The mean lengths of steps in u and in v, which differ if the UVs were made for an oblong image. */
static point find_unit(const struct shape *shape, const struct charting *charting)
{
    double along_u = 0, along_v = 0;
    for (uint32_t i = 0; i < charting->triangle_count; i++) {
        const vec2 *uvs = charting->triangles[i].uvs;
        vec3 origin = corner_point(&shape->surface, 3 * i);
        vec3 second = minus(corner_point(&shape->surface, 3 * i + 1), origin);
        vec3 third = minus(corner_point(&shape->surface, 3 * i + 2), origin);
        if (shape->surface.faces[i].area > 0 && piece_area(&charting->triangles[i]) > 0) {
            along_u += length3(plus_scaled(scaled(second, uvs[2].y - uvs[0].y), third, uvs[0].y - uvs[1].y));
            along_v += length3(plus_scaled(scaled(second, uvs[2].x - uvs[0].x), third, uvs[0].x - uvs[1].x));
        }
    }
    double aspect = along_u > 0 && along_v > 0 ? sqrt(along_u / along_v) : 1;
    return sqrt(shape->area / charting->charts[0].area) * point_at(aspect, 1 / aspect);
}

/* The share of the surface whose density is not between these multiples of the mean. */
static double share_outside(const struct shape *shape, const struct charting *charting, double low, double high)
{
    double outside = 0, mean = charting->charts[0].area / shape->area;
    for (uint32_t i = 0; i < charting->triangle_count; i++) {
        double area = shape->surface.faces[i].area, ratio = piece_area(&charting->triangles[i]) / (area * mean);
        outside += ratio < low * low || ratio > high * high ? area : 0;
    }
    return outside / shape->area;
}

/* A grid of cells over the UVs, with a border of one. */
struct tally {
    const struct shape *shape;
    struct fit fit;
    double reach;             /* a piece covers the cells whose middles are within this many cells of it */
    const uint32_t *owner_of; /* for each triangle; NULL: each is its own */
    uint32_t *owners;         /* of each cell, plus 1; NONE where there are several */
    size_t claimed, contested;
    struct island_cells *islands; /* only while those are counted */
};

/* Takes the cells from `first` to before `end`, which are in one row and which a triangle covers. */
typedef void run_taker(struct tally *tally, uint32_t triangle, uint32_t *first, const uint32_t *end);

/* In cells, whose middles are at whole numbers. */
static void place_corners(const struct tally *tally, uint32_t triangle, point corners[3])
{
    const struct chart_triangle *chart_triangle = &tally->shape->authored.charting.triangles[triangle];
    point middle = point_at(0.5, 0.5 + 1e-6); /* a little off the diagonals that edges often follow */
    for (int k = 0; k < 3; k++)
        corners[k] = fit_place(&tally->fit, point_of(chart_triangle->uvs[k])) + point_at(1, 1) - middle;
}

static void scan_piece(struct tally *tally, uint32_t triangle, run_taker *take)
{
    point corners[3];
    place_corners(tally, triangle, corners);
    struct bounds bounds = bounds_empty();
    for (int k = 0; k < 3; k++)
        bounds = bounds_with(bounds, corners[k]);
    double span[2], reach = tally->reach;
    for (size_t y = (size_t)(cimag(bounds.low) - reach + 1); y < cimag(bounds.high) + reach; y++) {
        uint32_t *row = tally->owners + y * (tally->fit.width + 2);
        if (triangle_span(corners, y - reach, y + reach, span))
            take(tally, triangle, row + (size_t)(span[0] - reach + 1), row + (size_t)ceil(span[1] + reach));
    }
}

static void scan_pieces(struct tally *tally, run_taker *take)
{
    const struct charting *charting = &tally->shape->authored.charting;
    for (uint32_t i = 0; i < charting->triangle_count; i++)
        if (tally->shape->surface.faces[i].area > 0 && piece_area(&charting->triangles[i]) > 0)
            scan_piece(tally, i, take);
}

static void claim(struct tally *tally, uint32_t triangle, uint32_t *first, const uint32_t *end)
{
    uint32_t owner = 1 + (tally->owner_of ? tally->owner_of[triangle] : triangle);
    for (uint32_t *cell = first; cell < end; cell++) {
        bool contested = *cell && *cell != owner;
        tally->claimed += !*cell;
        tally->contested += contested && *cell != NONE;
        *cell = contested ? NONE : owner;
    }
}

/* The caller frees the owners. */
static struct tally tally_create(const struct shape *shape, point scale, const uint32_t *owner_of, double reach)
{
    struct tally tally = {shape, fit_box(shape->authored.charting.charts[0].bounds, scale, LONGEST_JUDGED), reach,
                          .owner_of = owner_of};
    tally.owners = allocate((size_t)(tally.fit.width + 2) * (tally.fit.height + 2), sizeof *tally.owners);
    return tally;
}

/* The share of the claimed cells that two owners claim. */
static double share_contested(const struct shape *shape, point scale, const uint32_t *owner_of, double reach)
{
    struct tally tally = tally_create(shape, scale, owner_of, reach);
    scan_pieces(&tally, claim);
    free(tally.owners);
    return tally.claimed ? (double)tally.contested / tally.claimed : 0;
}

struct island_cells {
    size_t all, contested;
    size_t solid; /* contested, and so are the three that make a square with it: this leaves out slivers along edges */
};

static void count_cells(struct tally *tally, uint32_t triangle, uint32_t *first, const uint32_t *end)
{
    struct island_cells *island = &tally->islands[tally->shape->authored.islands[triangle]];
    size_t below = tally->fit.width + 2;
    for (uint32_t *cell = first; cell < end; cell++) {
        island->all++;
        island->contested += *cell == NONE;
        island->solid += *cell == NONE && cell[1] == NONE && cell[below] == NONE && cell[below + 1] == NONE;
    }
}

/* The point of a triangle's plane that has a cell's middle for its UV. */
static vec3 point_under(const struct tally *tally, uint32_t triangle, const uint32_t *cell)
{
    point corners[3];
    place_corners(tally, triangle, corners);
    size_t index = cell - tally->owners, row = index / (tally->fit.width + 2);
    point middle = point_at(index % (tally->fit.width + 2), row) - corners[0];
    double area = 2 * signed_area(corners);
    vec2 barycentrics = {point_cross(middle, corners[2] - corners[0]) / area,
                         point_cross(corners[1] - corners[0], middle) / area};
    const struct patch *surface = &tally->shape->surface;
    return interpolate3(corner_point(surface, 3 * triangle), corner_point(surface, 3 * triangle + 1),
                        corner_point(surface, 3 * triangle + 2), barycentrics);
}

/* Triangles that lie on one another and face the same way get the same light. Unwrappers also leave an island folded
 * by a few texels here and there, which only smears its light that far, unless the two lie back to back. */
static bool may_share_cell(const struct tally *tally, uint32_t a, uint32_t b, const uint32_t *cell)
{
    const struct shape *shape = tally->shape;
    double texel = 2 * creal(shape->authored.charting.unit) / creal(tally->fit.scale);
    double apart = length3(minus(point_under(tally, a, cell), point_under(tally, b, cell))) / texel;
    float cosine = dot3(shape->surface.faces[a].normal, shape->surface.faces[b].normal);
    return shape->authored.islands[a] == shape->authored.islands[b] ? apart <= DEEPEST_FOLD && cosine > -0.9f
                                                                    : apart <= 1 && cosine > 0.9f;
}

static void claim_by_place(struct tally *tally, uint32_t triangle, uint32_t *first, const uint32_t *end)
{
    for (uint32_t *cell = first; cell < end; cell++)
        if (!*cell) {
            *cell = triangle + 1;
        } else if (*cell != NONE && !may_share_cell(tally, triangle, *cell - 1, cell)) {
            *cell = NONE;
            tally->contested++;
        }
}

/* Whether any island has more than a texel or so in common with another, or with itself, however small a part of the
 * mesh it is. `scale` is in texels, and there are four cells to each. */
static bool has_overlapping_island(const struct shape *shape, point scale)
{
    struct tally tally = tally_create(shape, 2 * scale, NULL, 0);
    scan_pieces(&tally, claim_by_place);
    bool found = false;
    if (tally.contested >= LEAST_OVERLAP) {
        tally.islands = allocate(shape->authored.island_count, sizeof *tally.islands);
        scan_pieces(&tally, count_cells);
        for (const struct island_cells *at = tally.islands; at < tally.islands + shape->authored.island_count; at++)
            found |= at->solid >= LEAST_OVERLAP || (at->contested >= LEAST_OVERLAP && 2 * at->contested >= at->all);
        free(tally.islands);
    }
    free(tally.owners);
    return found;
}

static const char *find_flaw(const struct shape *shape)
{
    const struct charting *charting = &shape->authored.charting;
    point size = bounds_size(charting->charts[0].bounds);
    double side = least(PROBE_SIDE, 32 * sqrt(charting->triangle_count));
    if (share_outside(shape, charting, 1e-3, INFINITY) > MOST_COLLAPSED)
        return "have no area in places";
    if (share_contested(shape, point_at(side / creal(size), side / cimag(size)), NULL, 0) > MOST_OVERLAPPING)
        return "overlap";
    if (share_outside(shape, charting, 1 / UNEVEN, UNEVEN) > MOST_UNEVEN)
        return "are very uneven in density";
    if (charting->charts[0].area < LEAST_FILLED * creal(size) * cimag(size))
        return "are too scattered";
    return NULL;
}

/* Reads the UVs, or says why there are none to keep. */
static const char *read_uvs(struct shape *shape)
{
    uint32_t present = 0;
    for (uint32_t i = 0; i < shape->primitive_count; i++)
        present += shape->primitives[i].lightmap_uvs != NULL;
    if (present < shape->primitive_count)
        return present ? "are missing from some of its primitives" : shape->uvs == UVS_KEEP ? "are missing" : NULL;
    struct charting charting = {0};
    const char *flaw = NULL;
    if (!read_pieces(shape, &charting))
        flaw = "are not all finite";
    else if (!(charting.charts[0].area > 0))
        flaw = "have no area";
    if (flaw)
        charting_free(&charting);
    shape->authored.charting = charting;
    return flaw;
}

void shape_read_uvs(struct shape *shape)
{
    struct authored *authored = &shape->authored;
    if (!(shape->area > 0))
        return;
    authored->flaw = read_uvs(shape);
    if (!authored->charting.triangles)
        return;
    authored->charting.unit = find_unit(shape, &authored->charting);
    authored->flaw = find_flaw(shape);
    find_islands(&shape->surface, authored);
}

struct verdict shape_judge_uvs(const struct shape *shape, double density, uint32_t room)
{
    const struct authored *authored = &shape->authored;
    if (authored->flaw)
        return (struct verdict){1, authored->flaw};
    point scale = authored->charting.unit * density;
    struct bounds bounds = authored->charting.charts[0].bounds;
    if (point_length(point_stretched(bounds.low, scale)) > MOST_OFFSET)
        return (struct verdict){1, "are too small for their distance from (0, 0)"};
    /* The smallest object is judged first, and an overlap shows most on the largest. */
    if (has_overlapping_island(shape, scale * (shape->objects[shape->object_count - 1].scale / shape->objects->scale)))
        return (struct verdict){1, "overlap"};
    if (authored->island_count < 2)
        return (struct verdict){1, NULL};
    point size = point_stretched(bounds_size(bounds), scale);
    double filling_page = room / most(creal(size), cimag(size)), widening = 1;
    for (int step = 0; step <= WIDENING_STEPS; step++) {
        double next = 1 + (double)step / WIDENING_STEPS;
        widening = widening < filling_page && filling_page < next && step < WIDENING_STEPS ? filling_page : next;
        if (share_contested(shape, scale * widening, authored->islands, 1) <= MOST_MIXED)
            return (struct verdict){widening, NULL};
    }
    bool usable = share_contested(shape, scale * widening, authored->islands, 0.5) <= MOST_SHARED;
    return (struct verdict){widening, usable ? NULL : "share texels at this density"};
}
