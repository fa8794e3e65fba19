/* Whether the lightmap UVs that a mesh came with can be used, and at what size. */
#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/shape.h"

enum { PROBE_SIDE = 256 };      /* samples across the UVs when looking for overlaps, at most */
enum { LONGEST_JUDGED = 4096 }; /* texels: islands that are apart at this size are apart at any greater */
enum { WIDENING_STEPS = 4 };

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
            struct piece piece = whole_piece(shape->first_triangles[i] + triangle, 0);
            for (uint32_t k = 0; k < 3; k++) {
                piece.uvs[k] = primitive->lightmap_uvs[primitive->corners[3 * triangle + k]];
                if (!isfinite(piece.uvs[k].x) || !isfinite(piece.uvs[k].y))
                    return false;
            }
            APPEND(charting->pieces, charting->piece_count, piece);
        }
    }
    charting_gather(charting, 1);
    return true;
}

/* Triangles hang together where they have a point of the surface at the same UV. */
static void find_islands(const struct patch *surface, struct authored *authored)
{
    enum { MOST_COMPARED = 32 };
    const struct piece *pieces = authored->charting.pieces;
    struct buckets corners = buckets_sort(surface->corners, 3 * surface->face_count, surface->point_count);
    authored->islands = sets_create(surface->face_count);
    for (uint32_t at = 0; at < surface->point_count; at++)
        for (uint32_t i = corners.starts[at]; i < corners.starts[at + 1]; i++)
            for (uint32_t j = i; j-- > corners.starts[at] && i - j <= MOST_COMPARED;) {
                uint32_t a = corners.items[i], b = corners.items[j];
                if (point_of(pieces[a / 3].uvs[a % 3]) == point_of(pieces[b / 3].uvs[b % 3])) {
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
    for (uint32_t i = 0; i < charting->piece_count; i++) {
        const vec2 *uvs = charting->pieces[i].uvs;
        vec3 origin = corner_point(&shape->surface, 3 * i);
        vec3 second = minus(corner_point(&shape->surface, 3 * i + 1), origin);
        vec3 third = minus(corner_point(&shape->surface, 3 * i + 2), origin);
        if (shape->surface.faces[i].area > 0 && piece_area(&charting->pieces[i]) > 0) {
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
    for (uint32_t i = 0; i < charting->piece_count; i++) {
        double area = shape->surface.faces[i].area, ratio = piece_area(&charting->pieces[i]) / (area * mean);
        outside += ratio < low * low || ratio > high * high ? area : 0;
    }
    return outside / shape->area;
}

/* A grid of cells over the UVs, with a border of one. */
struct tally {
    struct fit fit;
    uint32_t *owners; /* plus 1; NONE where there are several */
    size_t claimed, contested;
};

/* Claims the cells whose middles are within `reach` of the piece. */
static void claim(struct tally *tally, const struct piece *piece, uint32_t owner, double reach)
{
    point corners[3], middle = point_at(0.5, 0.5 + 1e-6); /* a little off the diagonals that edges often follow */
    struct bounds bounds = bounds_empty();
    for (int k = 0; k < 3; k++) {
        corners[k] = fit_place(&tally->fit, point_of(piece->uvs[k])) + point_at(1, 1) - middle;
        bounds = bounds_with(bounds, corners[k]);
    }
    double span[2];
    for (size_t y = (size_t)(cimag(bounds.low) - reach + 1); y < cimag(bounds.high) + reach; y++) {
        if (!triangle_span(corners, y - reach, y + reach, span))
            continue;
        uint32_t *row = tally->owners + y * (tally->fit.width + 2);
        for (size_t x = (size_t)(span[0] - reach + 1), end = (size_t)ceil(span[1] + reach); x < end; x++) {
            bool contested = row[x] && row[x] != owner + 1;
            tally->claimed += !row[x];
            tally->contested += contested && row[x] != NONE;
            row[x] = contested ? NONE : owner + 1;
        }
    }
}

/* The share of the claimed cells that two owners claim. With no `owners`, each triangle is one. */
static double share_contested(const struct shape *shape, point scale, const uint32_t *owners, double reach)
{
    const struct charting *charting = &shape->authored.charting;
    struct tally tally = {.fit = fit_box(charting->charts[0].bounds, scale, LONGEST_JUDGED)};
    tally.owners = allocate((size_t)(tally.fit.width + 2) * (tally.fit.height + 2), sizeof *tally.owners);
    for (uint32_t i = 0; i < charting->piece_count; i++)
        if (shape->surface.faces[i].area > 0 && piece_area(&charting->pieces[i]) > 0)
            claim(&tally, &charting->pieces[i], owners ? owners[i] : i, reach);
    free(tally.owners);
    return tally.claimed ? (double)tally.contested / tally.claimed : 0;
}

static const char *find_flaw(const struct shape *shape)
{
    const struct charting *charting = &shape->authored.charting;
    point size = bounds_size(charting->charts[0].bounds);
    double side = least(PROBE_SIDE, 32 * sqrt(charting->piece_count));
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
    if (!authored->charting.pieces)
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
