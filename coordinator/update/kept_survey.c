#include "coordinator/update/kept_survey.h"

#include "common/box_bvh.h"
#include "common/geometry/uv_lookup.h"
#include "common/layout_subset.h"
#include "common/parallel.h"

#define SURVEY_REACH \
    6.0f /* texels: a texel's validity depends on its cell of the light cache, and on that one's neighbours */

struct tile_search {
    const struct scene *scene;
    const struct unwrapped_scene *unwrapped;
    struct box_bvh changes;
    bool *wanted; /* for each tile */
};

/* Returns the bounds of the part of a triangle that lies in a tile, with a margin. */
static struct box bounds_in_tile(const struct scene *scene, const struct uv_triangle *uv_triangle,
                                 const struct tile *tile)
{
    struct corners corners = corners_of(scene, uv_triangle->triangle);
    const vec2 *on_page = uv_triangle->page_coords;
    vec3 at[3];
    for (int i = 0; i < 3; i++)
        at[i] = interpolate3(corners.a, corners.b, corners.c, uv_triangle->barycentrics[i]);
    float area = doubled_area(on_page);
    if (!isnormal(area))
        return box_empty();
    struct box square = box_empty(), whole = box_around(at[0], at[1], at[2], 0);
    for (uint32_t i = 0; i < 4; i++) {
        vec2 corner = {(float)(tile->x + i % 2 * TILE_SIDE), (float)(tile->y + (i >> 1) * TILE_SIDE)};
        vec3 point = interpolate3(at[0], at[1], at[2],
                                  (vec2){doubled_area((vec2[]){on_page[0], corner, on_page[2]}) / area,
                                         doubled_area((vec2[]){on_page[0], on_page[1], corner}) / area});
        square = box_joined(square, (struct box){point, point});
    }
    float texel = sqrtf(length3(cross3(minus(at[1], at[0]), minus(at[2], at[0]))) / fabsf(area));
    return box_widened((struct box){max3(square.low, whole.low), min3(square.high, whole.high)}, SURVEY_REACH * texel);
}

static bool stop_at_first(void *context, uint32_t item)
{
    (void)context, (void)item;
    return true;
}

static void search_tiles(void *context, size_t first, size_t end)
{
    const struct tile_search *search = context;
    const struct layout *layout = &search->unwrapped->layout;
    for (const struct tile *tile = layout->tiles + first; first < end; first++, tile++) {
        const struct tile *kept = layout_tile_at(&search->unwrapped->kept, tile->page, tile->x, tile->y);
        bool wanted = !kept || kept->texel_count < tile->texel_count;
        for (uint32_t i = 0; !wanted && search->changes.count && i < tile->uv_triangle_count; i++) {
            const struct uv_triangle *uv_triangle =
                &layout->uv_triangles[layout->tile_triangles[tile->first_tile_triangle + i]];
            wanted =
                box_bvh_search(&search->changes, bounds_in_tile(search->scene, uv_triangle, tile), stop_at_first, NULL);
        }
        search->wanted[first] = wanted;
    }
}

static struct box box_at(const void *boxes, uint32_t index)
{
    return ((const struct box *)boxes)[index];
}

void survey_update(const struct bake_state *earlier, const struct unwrapped_scene *unwrapped,
                   const struct surface_differences *differences, const struct occluders *occluders,
                   struct messages *helpers, struct survey *survey)
{
    const struct layout *layout = &unwrapped->layout;
    struct tile_search search = {occluders->scene, unwrapped, .wanted = allocate(layout->tile_count, sizeof(bool))};
    if (differences->box_count)
        search.changes = box_bvh_create(differences->boxes, differences->box_count, box_at);
    parallel_for(layout->tile_count, 64, search_tiles, &search);
    survey_tiles(occluders, layout, helpers, search.wanted, survey);
    uint32_t *matches = layout_match_texels(layout, &earlier->unwrapped->layout);
    for (size_t i = 0; i < layout->tile_count; i++)
        for (uint32_t k = 0, texel = layout->tiles[i].first_texel;
             !search.wanted[i] && k < layout->tiles[i].texel_count; k++, texel++)
            if (matches[texel] != NONE)
                survey->validities[texel] = earlier->survey->validities[matches[texel]];
    free(matches);
    free(search.wanted);
    box_bvh_free(&search.changes);
}
