/* From a plan to the pieces, unwraps and placements of an atlas. */
#include "common/grouping.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "coordinator/atlas/plan.h"

/* A run of an edition's pieces with one primitive and one leaf: a page for an object alone, and otherwise a sheet. */
struct run {
    uint32_t primitive; /* of the shape */
    uint32_t leaf;
    uint32_t first_triangle, triangle_count;
};

/* The work of publishing one edition. */
struct release {
    const struct plan *plan;
    const struct edition *edition;
    const struct berth *berths;       /* of its stencils */
    struct chart_triangle *triangles; /* its share of the atlas's */
    struct run *runs;
    size_t run_count;
};

static point page_share(struct page page)
{
    return point_at(1.0 / page.width, 1.0 / page.height);
}

static point corner_on_page(const struct plan *plan, struct berth berth)
{
    uint32_t margin = plan->paper.padding / 2;
    return point_at(berth.x + margin, berth.y + margin);
}

static uint32_t leaf_of(const struct release *release, uint32_t chart)
{
    const struct edition *edition = release->edition;
    if (edition->kind == EDITION_KEPT)
        return chart;
    return (edition->kind == EDITION_ALONE ? release->berths : edition->sheets.berths)[chart].page;
}

/* Moves a generated piece's UVs from its chart to its leaf. */
static void move_to_leaf(const struct release *release, struct chart_triangle *chart_triangle)
{
    const struct edition *edition = release->edition;
    const struct fit *fit = &edition->fits[chart_triangle->chart];
    bool alone = edition->kind == EDITION_ALONE;
    struct berth berth = (alone ? release->berths : edition->sheets.berths)[chart_triangle->chart];
    point corner = alone ? corner_on_page(release->plan, berth) : point_at(berth.x, berth.y), share;
    if (alone) {
        share = page_share(release->plan->packing.pages[berth.page]);
    } else {
        point size = edition_sheet_size(edition, berth.page);
        share = point_at(1 / creal(size), 1 / cimag(size));
    }
    for (int k = 0; k < 3; k++) {
        point place = turned_place(fit, fit_place(fit, point_of(chart_triangle->uvs[k])), berth.pose);
        chart_triangle->uvs[k] = point_rounded(point_stretched(corner + place, share));
    }
}

/* The edition's pieces by leaf, and then by triangle. The caller frees the indices. */
static uint32_t *order_pieces(const struct release *release)
{
    const struct edition *edition = release->edition;
    const struct charting *charting = edition_charting(edition);
    size_t count = charting->triangle_count;
    uint32_t *keys = allocate(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = charting->triangles[i].triangle;
    struct buckets by_triangle = buckets_sort(keys, count, edition->shape->surface.face_count);
    for (size_t i = 0; i < count; i++)
        keys[i] = leaf_of(release, charting->triangles[by_triangle.items[i]].chart);
    size_t leaf_count = edition->kind == EDITION_ALONE ? release->plan->packing.page_count : edition->sheet_count;
    struct buckets by_leaf = buckets_sort(keys, count, leaf_count);
    for (size_t i = 0; i < count; i++)
        keys[i] = by_triangle.items[by_leaf.items[i]];
    buckets_free(&by_triangle);
    buckets_free(&by_leaf);
    return keys;
}

/* The run that the piece at `index` belongs to, which is new if the last one does not suit it. */
static struct run *run_for(struct release *release, uint32_t index, uint32_t triangle, uint32_t leaf)
{
    struct run *last = release->run_count ? &release->runs[release->run_count - 1] : NULL;
    uint32_t primitive = last && last->leaf == leaf ? last->primitive : 0;
    while (triangle >= release->edition->shape->first_triangles[primitive + 1])
        primitive++;
    if (!last || last->leaf != leaf || last->primitive != primitive)
        APPEND(release->runs, release->run_count, (struct run){primitive, leaf, index, 0});
    return &release->runs[release->run_count - 1];
}

/* The charts of kept UVs are their islands, counted anew on each sheet. */
struct island_names {
    uint32_t *charts; /* for each island, its latest chart plus 1 */
    uint32_t count, leaf, first_of_leaf;
};

static uint32_t name_island(struct island_names *names, uint32_t island, uint32_t leaf)
{
    if (leaf != names->leaf)
        *names = (struct island_names){names->charts, names->count, leaf, names->count};
    if (names->charts[island] <= names->first_of_leaf)
        names->charts[island] = ++names->count;
    return names->charts[island] - 1;
}

static void write_pieces(struct release *release)
{
    const struct shape *shape = release->edition->shape;
    const struct charting *charting = edition_charting(release->edition);
    struct island_names names = {.charts = allocate(shape->authored.island_count, sizeof(uint32_t))};
    uint32_t *order = order_pieces(release);
    for (uint32_t i = 0; i < charting->triangle_count; i++) {
        struct chart_triangle chart_triangle = charting->triangles[order[i]];
        struct run *run = run_for(release, i, chart_triangle.triangle, leaf_of(release, chart_triangle.chart));
        run->triangle_count++;
        if (release->edition->kind == EDITION_KEPT)
            chart_triangle.chart = name_island(&names, shape->authored.islands[chart_triangle.triangle], run->leaf);
        else
            move_to_leaf(release, &chart_triangle);
        chart_triangle.triangle -= shape->first_triangles[run->primitive];
        release->triangles[i] = chart_triangle;
    }
    free(order);
    free(names.charts);
}

static void write_releases(void *releases, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        write_pieces((struct release *)releases + i);
}

/* All but the instance and the unwrap. */
static struct placement place_leaf(const struct release *release, size_t object, uint32_t leaf)
{
    const struct edition *edition = release->edition;
    if (edition->kind == EDITION_ALONE)
        return (struct placement){.page = leaf, .scale = {1, 1}};
    const struct fit *box = &edition->boxes[object * edition->sheet_count + leaf];
    struct berth berth = release->berths[object * edition->sheet_count + leaf];
    bool kept = edition->kind == EDITION_KEPT;
    point share = page_share(release->plan->packing.pages[berth.page]);
    point scale = kept ? box->scale : point_at(box->width, box->height);
    point offset = corner_on_page(release->plan, berth) + (kept ? fit_place(box, 0) : 0);
    return (struct placement){.page = berth.page,
                              .scale = point_rounded(point_stretched(scale, share)),
                              .offset = point_rounded(point_stretched(offset, share))};
}

static void add_unwraps(const struct release *release, struct atlas *atlas)
{
    const struct edition *edition = release->edition;
    uint32_t first_triangle = release->triangles - atlas->triangles;
    for (const struct run *run = release->runs; run < release->runs + release->run_count; run++) {
        for (size_t i = 0; i < edition->object_count; i++) {
            struct placement placement = place_leaf(release, i, run->leaf);
            placement.instance = edition->objects[i].first_instance + run->primitive;
            placement.unwrap = atlas->unwrap_count;
            APPEND(atlas->placements, atlas->placement_count, placement);
        }
        APPEND(atlas->unwraps, atlas->unwrap_count,
               (struct unwrap){edition->shape->first_primitive + run->primitive, first_triangle + run->first_triangle,
                               run->triangle_count});
    }
}

static int compare_placements(const void *first, const void *second)
{
    const struct placement *a = first, *b = second;
    return compare_keys(&(uint64_t){(uint64_t)a->instance << 32 | a->unwrap},
                        &(uint64_t){(uint64_t)b->instance << 32 | b->unwrap});
}

void plan_publish(const struct plan *plan, struct atlas *atlas)
{
    struct release *releases = NULL;
    size_t count = 0;
    const struct berth *berths = plan->packing.berths;
    for (size_t i = 0; i < plan->shapes->count; i++)
        for (size_t k = 0; k < plan->treatments[i].edition_count; k++) {
            const struct edition *edition = &plan->treatments[i].editions[k];
            APPEND(releases, count, (struct release){.plan = plan, .edition = edition, .berths = berths});
            berths += edition->stencil_count;
            atlas->triangle_count += edition_charting(edition)->triangle_count;
        }
    struct chart_triangle *triangles = atlas->triangles = allocate(atlas->triangle_count, sizeof *atlas->triangles);
    for (size_t i = 0; i < count; i++) {
        releases[i].triangles = triangles;
        triangles += edition_charting(releases[i].edition)->triangle_count;
    }
    parallel_for(count, 1, write_releases, releases);
    for (size_t i = 0; i < count; i++) {
        add_unwraps(&releases[i], atlas);
        free(releases[i].runs);
    }
    free(releases);
    if (atlas->placements)
        qsort(atlas->placements, atlas->placement_count, sizeof *atlas->placements, compare_placements);
    atlas->pages = duplicate(plan->packing.pages, plan->packing.page_count, sizeof *atlas->pages);
    atlas->page_count = plan->packing.page_count;
}
