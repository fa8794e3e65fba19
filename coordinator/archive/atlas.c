/* Writes and reads the atlas. The file refers to nodes and primitives by their numbers in the glTF scene, since a
 * later release may number a model's instances differently. */
#include "coordinator/archive/parts.h"

struct stored_unwrap {
    uint32_t mesh, primitive; /* in the document */
    uint32_t first_triangle, triangle_count;
};

#define PAGE(name, member) FIELD(struct page, name, member, ELEMENT_U32)
static const struct h5_field page_fields[] = {PAGE("width", width), PAGE("height", height), {0}};
static const struct h5_table page_table = {"/atlas/pages", sizeof(struct page), page_fields};

#define PIECE(name, member, ...) FIELD(struct chart_triangle, name, member, __VA_ARGS__)
static const struct h5_field piece_fields[] = {
    PIECE("triangle", triangle, ELEMENT_U32),
    PIECE("chart", chart, ELEMENT_U32),
    PIECE("weights", barycentrics, ELEMENT_F32, {3, 2}),
    PIECE("uvs", uvs, ELEMENT_F32, {3, 2}),
    {0},
};
static const struct h5_table piece_table = {"/atlas/pieces", sizeof(struct chart_triangle), piece_fields};

#define UNWRAP(name, member) FIELD(struct stored_unwrap, name, member, ELEMENT_U32)
static const struct h5_field unwrap_fields[] = {
    UNWRAP("mesh", mesh),
    UNWRAP("primitive", primitive),
    UNWRAP("first_piece", first_triangle),
    UNWRAP("piece_count", triangle_count),
    {0},
};
static const struct h5_table unwrap_table = {"/atlas/unwraps", sizeof(struct stored_unwrap), unwrap_fields};

/* In the file, a placement has a node in place of its instance. */
#define PLACEMENT(name, member, ...) FIELD(struct placement, name, member, __VA_ARGS__)
static const struct h5_field placement_fields[] = {
    FIELD(struct placement, "node", instance, ELEMENT_U32),
    PLACEMENT("unwrap", unwrap, ELEMENT_U32),
    PLACEMENT("page", page, ELEMENT_U32),
    PLACEMENT("scale", scale, ELEMENT_F32, {2}),
    PLACEMENT("offset", offset, ELEMENT_F32, {2}),
    {0},
};
static const struct h5_table placement_table = {"/atlas/placements", sizeof(struct placement), placement_fields};

void atlas_write(struct h5_file *h5, const struct model *model, const struct unwrapped_scene *unwrapped)
{
    const struct atlas *atlas = &unwrapped->atlas;
    struct stored_unwrap *unwraps = allocate(atlas->unwrap_count, sizeof *unwraps);
    for (size_t i = 0; i < atlas->unwrap_count; i++) {
        const struct unwrap *unwrap = &atlas->unwraps[i];
        const struct primitive *primitive = &model->primitives[unwrap->primitive];
        unwraps[i] =
            (struct stored_unwrap){primitive->mesh, primitive->index, unwrap->first_triangle, unwrap->triangle_count};
    }
    struct placement *placements = duplicate(atlas->placements, atlas->placement_count, sizeof *placements);
    for (size_t i = 0; i < atlas->placement_count; i++)
        placements[i].instance = model->instances[placements[i].instance].node;

    h5_enter_group(h5, "/atlas");
    texts_write(h5, "warnings", unwrapped->warnings.texts, unwrapped->warnings.count);
    table_write(h5, &page_table, atlas->pages, atlas->page_count);
    table_write(h5, &piece_table, atlas->triangles, atlas->triangle_count);
    table_write(h5, &unwrap_table, unwraps, atlas->unwrap_count);
    table_write(h5, &placement_table, placements, atlas->placement_count);
    free(placements);
    free(unwraps);
}

struct page *atlas_read_pages(struct h5_file *h5, size_t *count)
{
    struct page *pages = table_read(h5, &page_table, count);
    for (size_t i = 0; i < *count; i++)
        if (!pages[i].width || !pages[i].height || pages[i].width > UINT16_MAX || pages[i].height > UINT16_MAX)
            h5_fail_damaged(h5, "width", "or height is out of range");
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
    struct h5_file *h5 = archive->h5;
    struct atlas *atlas = &unwrapped->atlas;
    atlas->texels_per_unit = archive->summary.texels_per_unit;
    unwrapped->warnings.quiet = true;
    atlas->pages = atlas_read_pages(h5, &atlas->page_count);
    atlas->triangles = table_read(h5, &piece_table, &atlas->triangle_count);
    struct stored_unwrap *unwraps = table_read(h5, &unwrap_table, &atlas->unwrap_count);
    atlas->unwraps = allocate(atlas->unwrap_count, sizeof *atlas->unwraps);
    for (size_t i = 0; i < atlas->unwrap_count; i++)
        atlas->unwraps[i] = (struct unwrap){NONE, unwraps[i].first_triangle, unwraps[i].triangle_count};
    atlas->placements = table_read(h5, &placement_table, &atlas->placement_count);
    if (!attach(atlas, model, unwraps))
        h5_fail_damaged(h5, "node", "does not fit the scene");
    free(unwraps);
    h5_enter_group(h5, "/atlas");
    texts_read(h5, "warnings", &unwrapped->warnings);
}
