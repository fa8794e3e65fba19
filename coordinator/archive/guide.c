/* Writes and reads the path guide. A resumed bake must guide its paths exactly as before, even on another processor,
 * so the guide is stored and not trained again. */
#include "kernels/guide.h"
#include "coordinator/archive/parts.h"

#define CELL(name, member, ...) FIELD(struct guide_cell, name, member, __VA_ARGS__)
static const struct h5_field cell_fields[] = {
    CELL("spread", path_rms, ELEMENT_F32),
    CELL("onward_worth", continuation_rms, ELEMENT_F32),
    CELL("light_worth", light_rms, ELEMENT_F32),
    CELL("steers", guided, ELEMENT_U32),
    CELL("rows", row_cdf, ELEMENT_F32, {GUIDE_SIDE}),
    CELL("columns", column_cdfs, ELEMENT_F32, {GUIDE_SIDE, GUIDE_SIDE}),
    {0},
};
static const struct h5_table cell_table = {"/pilot/guide", sizeof(struct guide_cell), cell_fields};
static const struct h5_field cut_fields[] = {FIELD(struct guide_cut, "nodes", nodes, ELEMENT_U32, {CUT_SIZE}),
                                             FIELD(struct guide_cut, "ends", cdf, ELEMENT_F32, {CUT_SIZE}),
                                             {0}};
static const struct h5_table cut_table = {"/pilot/cuts", sizeof(struct guide_cut), cut_fields};
#define SPOT(name, member, ...) FIELD(struct bright_spot, name, member, __VA_ARGS__)
static const struct h5_field spot_fields[] = {SPOT("centre", centre, ELEMENT_F32, {3}),
                                              SPOT("radius", radius, ELEMENT_F32),
                                              SPOT("levels", levels, ELEMENT_U32),
                                              {0}};
static const struct h5_table spot_table = {"/pilot/spots", sizeof(struct bright_spot), spot_fields};
static const struct h5_field aim_fields[] = {FIELD(struct guide_aim, "spots", spots, ELEMENT_U32, {AIM_SIZE}),
                                             FIELD(struct guide_aim, "ends", cdf, ELEMENT_F32, {AIM_SIZE}),
                                             {0}};
static const struct h5_table aim_table = {"/pilot/aims", sizeof(struct guide_aim), aim_fields};
static const struct h5_field grid_fields[] = {FIELD(struct guide, "scale", scale, ELEMENT_F32), {0}};
static const struct h5_row slot_row = {.element = ELEMENT_U32};

void guide_write(struct h5_file *h5, const struct guide *guide)
{
    if (!guide->cell_count)
        return;
    table_write(h5, &cell_table, guide->cells, guide->cell_count);
    h5_write(h5, "slots", slot_row, guide->slot_count, guide->slots);
    h5_write_record(h5, grid_fields, guide);
    if (guide->cut_count)
        table_write(h5, &cut_table, guide->cuts, guide->cut_count);
    if (guide->aim_count) {
        table_write(h5, &spot_table, guide->spots, guide->spot_count);
        table_write(h5, &aim_table, guide->aims, guide->aim_count);
    }
}

static bool cdf_is_valid(const float cdf[GUIDE_SIDE])
{
    for (uint32_t i = 0; i < GUIDE_SIDE; i++)
        if (!(cdf_pmf(cdf, i) > 0))
            return false;
    return cdf[GUIDE_SIDE - 1] == 1;
}

static bool cell_is_valid(const struct guide_cell *cell)
{
    bool sound = isnormal(cell->path_rms) && cell->path_rms > 0 && isfinite(cell->continuation_rms + cell->light_rms)
                 && cdf_is_valid(cell->row_cdf);
    for (uint32_t row = 0; row < GUIDE_SIDE; row++)
        sound &= cdf_is_valid(cell->column_cdfs[row]);
    return sound;
}

static bool guide_is_valid(const struct guide *guide)
{
    bool sound = count_bits(guide->slot_count) == 1 && isfinite(guide->scale);
    for (uint32_t i = 0; sound && i < guide->slot_count; i++)
        sound = (guide->slots[i] & GUIDE_CELL_MASK) < guide->cell_count;
    for (uint32_t i = 0; sound && i < guide->cell_count; i++)
        sound = cell_is_valid(&guide->cells[i]);
    return sound;
}

/* lighting_build checks whether the nodes fit the light tree. Each probability must be large enough to be sampled. */
static bool cut_is_valid(const struct guide_cut *cut)
{
    bool sound = true;
    for (uint32_t i = 0; i < CUT_SIZE; i++) {
        bool in_use = cdf_start(cut->cdf, i) != 1;
        sound &= in_use ? cut->nodes[i] && cdf_pmf(cut->cdf, i) > 0x1p-16f : !cut->nodes[i] && cut->cdf[i] == 1;
    }
    return sound && cut->cdf[CUT_SIZE - 1] == 1;
}

static void read_cuts(struct h5_file *h5, struct guide *guide)
{
    h5_enter_group(h5, "/pilot");
    if (!h5_has(h5, "cuts"))
        return;
    size_t count;
    guide->cuts = table_read(h5, &cut_table, &count);
    guide->cut_count = count;
    bool sound = count == guide->cell_count;
    for (size_t i = 0; sound && i < count; i++)
        sound = cut_is_valid(&guide->cuts[i]);
    if (h5_is_ok(h5) && !sound)
        h5_fail_damaged(h5, "nodes", "and the shares beside it are no cuts for the guide's cells");
}

static bool aims_are_valid(const struct guide *guide)
{
    bool sound = guide->aim_count == guide->cell_count;
    for (const struct bright_spot *spot = guide->spots; sound && spot < guide->spots + guide->spot_count; spot++)
        sound = isfinite(length3(spot->centre) + spot->radius) && spot->levels > 0 && spot->levels <= MOST_SPOT_LEVELS;
    for (const struct guide_aim *aim = guide->aims; sound && aim < guide->aims + guide->aim_count; aim++)
        for (uint32_t i = 0; i < AIM_SIZE; i++)
            sound &= aim->spots[i] < guide->spot_count && cdf_pmf(aim->cdf, i) >= 0 && aim->cdf[i] < 1;
    return sound;
}

static void read_aims(struct h5_file *h5, struct guide *guide)
{
    h5_enter_group(h5, "/pilot");
    if (!h5_has(h5, "aims"))
        return;
    size_t spot_count, aim_count;
    guide->spots = table_read(h5, &spot_table, &spot_count);
    guide->aims = table_read(h5, &aim_table, &aim_count);
    guide->spot_count = spot_count, guide->aim_count = aim_count;
    if (h5_is_ok(h5) && !aims_are_valid(guide))
        h5_fail_damaged(h5, "spots", "and the shares beside it do not fit the guide's cells and bright spots");
}

static void read_guide(struct h5_file *h5, struct guide *guide)
{
    h5_enter_group(h5, "/pilot");
    if (!h5_has(h5, "guide"))
        return;
    /* Release 1.0.0 gave some bakes of probes alone a guide with an infinite scale. Their sums are sound, since a
     * guide adds no bias, and they go on without it. */
    h5_enter_group(h5, "%s", cell_table.group);
    h5_read_record(h5, grid_fields, guide);
    if (guide->scale == INFINITY) {
        guide->scale = 0;
        return;
    }
    size_t cell_count;
    guide->cells = table_read(h5, &cell_table, &cell_count);
    guide->cell_count = cell_count;
    guide->slot_count = h5_count(h5, "slots");
    guide->slots = h5_read(h5, "slots", slot_row, guide->slot_count);
    if (h5_is_ok(h5) && !guide_is_valid(guide))
        h5_fail_damaged(h5, "slots", "and the cells beside it are no guide");
    read_cuts(h5, guide);
    read_aims(h5, guide);
}

void archive_read_guides(struct archive *archive, const struct job *job, struct guide *guides)
{
    for (size_t part = 0; part < bake_part_count(job); part++) {
        enter_part(archive->h5, job, part);
        read_guide(archive->h5, &guides[part]);
    }
    leave_part(archive->h5);
}
