#include "coordinator/atlas/uv_variant.h"

#include "common/memory.h"
#include "common/parallel.h"

/* An object shares a smaller one's sheets, with their padding enlarged, while that takes no more than this many times
 * the texels that sheets of its own would. */
static const double MOST_WASTE = 3;

static const struct charting *charting_of(const struct shape *shape, bool kept)
{
    return kept ? &shape->authored.charting : &shape->generated;
}

const struct charting *edition_charting(const struct edition *edition)
{
    return edition->cut.triangles ? &edition->cut : charting_of(edition->shape, edition->kind == EDITION_KEPT);
}

struct bulk bulk_of(const struct shape *shape, bool kept, uint32_t padding)
{
    const struct charting *charting = charting_of(shape, kept);
    struct bulk bulk = {{charting->chart_count * (padding + 1.0) * (padding + 1.0)}};
    for (const struct chart *chart = charting->charts; chart < charting->charts + charting->chart_count; chart++) {
        point size = point_stretched(bounds_size(chart->bounds), charting->unit);
        double box = creal(size) * cimag(size);
        bulk.terms[1] += (creal(size) + cimag(size)) * (padding + 1);
        bulk.terms[2] += kept ? box : most(chart->area, 0.01 * box);
    }
    return bulk;
}

double bulk_at(struct bulk bulk, double density)
{
    return bulk.terms[0] + density * (bulk.terms[1] + density * bulk.terms[2]);
}

static void draw_stencils(void *context, size_t first, size_t end)
{
    struct edition *edition = context;
    const struct charting *charting = edition_charting(edition);
    for (size_t i = first; i < end; i++)
        edition->stencils[i] =
            stencil_of_chart(charting->triangles + charting->charts[i].first_triangle,
                             charting->charts[i].triangle_count, &edition->fits[i], edition->sheet_padding);
}

static void free_stencils(struct edition *edition)
{
    for (size_t i = 0; i < edition->stencil_count; i++)
        stencil_free(&edition->stencils[i]);
    free(edition->stencils);
    edition->stencils = NULL;
    edition->stencil_count = 0;
}

static void fit_charts(struct edition *edition, double density, uint32_t room)
{
    point scale = edition_charting(edition)->unit * density;
    shape_cut_charts(edition->shape, edition_charting(edition), scale, room, &edition->cut);
    const struct charting *charting = edition_charting(edition);
    edition->fits = allocate(charting->chart_count, sizeof *edition->fits);
    for (size_t i = 0; i < charting->chart_count; i++)
        edition->fits[i] = fit_box(charting->charts[i].bounds, scale, room);
    if (edition->kind == EDITION_KEPT) {
        edition->sheet_count = charting->chart_count;
        return;
    }
    edition->stencil_count = charting->chart_count;
    edition->stencils = allocate(edition->stencil_count, sizeof *edition->stencils);
    parallel_for(edition->stencil_count, 32, draw_stencils, edition);
}

static void pack_sheets(struct edition *edition, uint32_t room)
{
    uint32_t side = room + edition->sheet_padding;
    edition->sheets = pack(edition->stencils, edition->stencil_count, side);
    packing_tighten(&edition->sheets, edition->stencils, edition->stencil_count, side, 1);
    edition->sheet_count = edition->sheets.page_count;
    free_stencils(edition);
}

point edition_sheet_size(const struct edition *edition, size_t sheet)
{
    if (edition->kind == EDITION_KEPT)
        return point_at(edition->fits[sheet].width, edition->fits[sheet].height);
    struct page page = edition->sheets.pages[sheet];
    return point_at(page.width - edition->sheet_padding, page.height - edition->sheet_padding);
}

/* Leaves out the objects whose copy of a sheet would be too large for a page. */
static void drop_oversized(struct edition *edition, const double *densities, uint32_t room)
{
    double longest = 0;
    for (size_t sheet = 0; sheet < edition->sheet_count; sheet++) {
        point size = edition_sheet_size(edition, sheet);
        longest = most(longest, most(creal(size), cimag(size)));
    }
    while (longest * densities[edition->object_count - 1] > 1.01 * room * densities[0])
        edition->object_count--;
}

static struct fit box_for(const struct edition *edition, size_t sheet, const double *densities, size_t object,
                          uint32_t room)
{
    const struct charting *charting = edition_charting(edition);
    if (edition->kind == EDITION_KEPT)
        return fit_box(charting->charts[sheet].bounds, charting->unit * densities[object], room);
    double ratio = densities[0] > 0 ? densities[object] / densities[0] : 1;
    return fit_box((struct bounds){0, point_at(1, 1)}, edition_sheet_size(edition, sheet) * ratio, room);
}

static void add_boxes(struct edition *edition, const double *densities, struct paper paper)
{
    edition->stencil_count = edition->object_count * edition->sheet_count;
    edition->stencils = allocate(edition->stencil_count, sizeof *edition->stencils);
    edition->boxes = allocate(edition->stencil_count, sizeof *edition->boxes);
    for (size_t i = 0; i < edition->stencil_count; i++) {
        edition->boxes[i] =
            box_for(edition, i % edition->sheet_count, densities, i / edition->sheet_count, paper.side - paper.padding);
        edition->stencils[i] = stencil_of_box(&edition->boxes[i], paper.padding);
    }
}

static size_t count_sharers(const struct shape *shape, const double *densities, size_t count, uint32_t padding)
{
    struct bulk bulk = bulk_of(shape, false, padding);
    size_t sharers = 1;
    while (sharers < count
           && bulk_at(bulk, densities[0]) * densities[sharers] * densities[sharers]
                  <= MOST_WASTE * bulk_at(bulk, densities[sharers]) * densities[0] * densities[0])
        sharers++;
    return sharers;
}

struct edition edition_create(const struct shape *shape, bool kept, const struct object *objects,
                              const double *densities, size_t count, struct paper paper)
{
    uint32_t room = paper.side - paper.padding;
    struct edition edition = {.shape = shape, .objects = objects, .sheet_padding = paper.padding};
    edition.object_count = kept ? count : count_sharers(shape, densities, count, paper.padding);
    edition.kind = kept ? EDITION_KEPT : edition.object_count > 1 ? EDITION_SHARED : EDITION_ALONE;
    if (!paper.padding && densities[edition.object_count - 1] > 1.000001 * densities[0])
        edition.sheet_padding = 1; /* charts that touch would share texels in an enlarged copy */
    fit_charts(&edition, densities[0], room);
    if (edition.kind == EDITION_ALONE)
        return edition;
    if (edition.kind == EDITION_SHARED)
        pack_sheets(&edition, room);
    drop_oversized(&edition, densities, room);
    if (edition.kind == EDITION_SHARED && edition.object_count == 1) {
        edition_free(&edition);
        return edition_create(shape, kept, objects, densities, 1, paper);
    }
    add_boxes(&edition, densities, paper);
    return edition;
}

void edition_free(struct edition *edition)
{
    charting_free(&edition->cut);
    free(edition->fits);
    packing_free(&edition->sheets);
    free_stencils(edition);
    free(edition->boxes);
    *edition = (struct edition){0};
}
