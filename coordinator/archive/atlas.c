/* The file names nodes and primitives as its scene does, since a later release may number a model otherwise. */
#include "coordinator/archive/parts.h"

struct stored_unwrap {
    uint32_t mesh, primitive; /* in the document */
    uint32_t first_piece, piece_count;
};

#define PAGE(name, member) FIELD(struct page, name, member, CELL_U32)
static const struct field page_fields[] = {PAGE("width", width), PAGE("height", height), {0}};
static const struct table page_table = {"/atlas/pages", sizeof(struct page), page_fields};

#define PIECE(name, member, ...) FIELD(struct piece, name, member, __VA_ARGS__)
static const struct field piece_fields[] = {
    PIECE("triangle", triangle, CELL_U32),
    PIECE("chart", chart, CELL_U32),
    PIECE("weights", weights, CELL_F32, {3, 2}),
    PIECE("uvs", uvs, CELL_F32, {3, 2}),
    {0},
};
static const struct table piece_table = {"/atlas/pieces", sizeof(struct piece), piece_fields};

#define UNWRAP(name, member) FIELD(struct stored_unwrap, name, member, CELL_U32)
static const struct field unwrap_fields[] = {
    UNWRAP("mesh", mesh),
    UNWRAP("primitive", primitive),
    UNWRAP("first_piece", first_piece),
    UNWRAP("piece_count", piece_count),
    {0},
};
static const struct table unwrap_table = {"/atlas/unwraps", sizeof(struct stored_unwrap), unwrap_fields};

/* In the file, a placement has a node in place of its instance. */
#define PLACEMENT(name, member, ...) FIELD(struct placement, name, member, __VA_ARGS__)
static const struct field placement_fields[] = {
    FIELD(struct placement, "node", instance, CELL_U32),
    PLACEMENT("unwrap", unwrap, CELL_U32),
    PLACEMENT("page", page, CELL_U32),
    PLACEMENT("scale", scale, CELL_F32, {2}),
    PLACEMENT("offset", offset, CELL_F32, {2}),
    {0},
};
static const struct table placement_table = {"/atlas/placements", sizeof(struct placement), placement_fields};

void atlas_write(struct store *store, const struct model *model, const struct unwrapped_scene *unwrapped)
{
    const struct atlas *atlas = &unwrapped->atlas;
    struct stored_unwrap *unwraps = allocate(atlas->unwrap_count, sizeof *unwraps);
    for (size_t i = 0; i < atlas->unwrap_count; i++) {
        const struct unwrap *unwrap = &atlas->unwraps[i];
        const struct primitive *primitive = &model->primitives[unwrap->primitive];
        unwraps[i] =
            (struct stored_unwrap){primitive->mesh, primitive->index, unwrap->first_piece, unwrap->piece_count};
    }
    struct placement *placements = duplicate(atlas->placements, atlas->placement_count, sizeof *placements);
    for (size_t i = 0; i < atlas->placement_count; i++)
        placements[i].instance = model->instances[placements[i].instance].node;

    store_enter(store, "/atlas");
    texts_write(store, "warnings", unwrapped->warnings.texts, unwrapped->warnings.count);
    table_write(store, &page_table, atlas->pages, atlas->page_count);
    table_write(store, &piece_table, atlas->pieces, atlas->piece_count);
    table_write(store, &unwrap_table, unwraps, atlas->unwrap_count);
    table_write(store, &placement_table, placements, atlas->placement_count);
    free(placements);
    free(unwraps);
}

struct page *atlas_read_pages(struct store *store, size_t *count)
{
    struct page *pages = table_read(store, &page_table, count);
    for (size_t i = 0; i < *count; i++)
        if (!pages[i].width || !pages[i].height || pages[i].width > UINT16_MAX || pages[i].height > UINT16_MAX)
            store_reject(store, "width", "or height is out of range");
    return pages;
}

/* For each of the document's nodes, the first of its instances, or NONE. */
static uint32_t *first_instances(const struct model *model, size_t node_count)
{
    uint32_t *firsts = allocate(node_count, sizeof *firsts);
    for (size_t i = 0; i < node_count; i++)
        firsts[i] = NONE;
    for (size_t i = model->instance_count; i-- > 0;)
        firsts[model->instances[i].node] = i;
    return firsts;
}

static uint32_t find_instance(const struct model *model, uint32_t first, const struct stored_unwrap *unwrap)
{
    for (size_t i = first; i < model->instance_count && model->instances[i].node == model->instances[first].node; i++) {
        const struct primitive *primitive = &model->primitives[model->instances[i].primitive];
        if (primitive->mesh == unwrap->mesh && primitive->index == unwrap->primitive)
            return i;
    }
    return NONE;
}

/* Turns the placements' nodes into instances, which also say which of the model's primitives each unwrap has. */
static bool attach(struct atlas *atlas, const struct model *model, const struct stored_unwrap *unwraps)
{
    size_t node_count = model->node_count, done = 0;
    uint32_t *firsts = first_instances(model, node_count);
    for (; done < atlas->placement_count; done++) {
        struct placement *placement = &atlas->placements[done];
        if (placement->instance >= node_count || placement->unwrap >= atlas->unwrap_count)
            break;
        placement->instance = find_instance(model, firsts[placement->instance], &unwraps[placement->unwrap]);
        if (placement->instance == NONE)
            break;
        atlas->unwraps[placement->unwrap].primitive = model->instances[placement->instance].primitive;
    }
    free(firsts);
    return done == atlas->placement_count;
}

void archive_read_atlas(struct archive *archive, const struct model *model, struct unwrapped_scene *unwrapped)
{
    struct store *store = archive->store;
    struct atlas *atlas = &unwrapped->atlas;
    atlas->texels_per_unit = archive->summary.texels_per_unit;
    unwrapped->warnings.quiet = true;
    atlas->pages = atlas_read_pages(store, &atlas->page_count);
    atlas->pieces = table_read(store, &piece_table, &atlas->piece_count);
    struct stored_unwrap *unwraps = table_read(store, &unwrap_table, &atlas->unwrap_count);
    atlas->unwraps = allocate(atlas->unwrap_count, sizeof *atlas->unwraps);
    for (size_t i = 0; i < atlas->unwrap_count; i++)
        atlas->unwraps[i] = (struct unwrap){NONE, unwraps[i].first_piece, unwraps[i].piece_count};
    atlas->placements = table_read(store, &placement_table, &atlas->placement_count);
    if (!attach(atlas, model, unwraps))
        store_reject(store, "node", "does not fit the scene");
    free(unwraps);
    store_enter(store, "/atlas");
    texts_read(store, "warnings", &unwrapped->warnings);
}
