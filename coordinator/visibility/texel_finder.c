#include "coordinator/visibility/texel_finder.h"

#include "common/geometry/halves.h"
#include "common/memory.h"

enum { MOST_STEPS = 8 };

struct texel_finder texel_finder_create(const struct scene *scene, const struct layout *layout)
{
    return (struct texel_finder){uv_lookup_create(layout, scene->triangle_count), halves_find_backs(scene)};
}

void texel_finder_free(struct texel_finder *finder)
{
    uv_lookup_free(&finder->uv_lookup);
    free(finder->backs);
    *finder = (struct texel_finder){0};
}

static struct found_texel texel_at_hit(const struct texel_finder *finder, struct hit hit, bool on_front)
{
    const struct layout *layout = finder->uv_lookup.layout;
    if (is_instanced(hit.triangle) || (!on_front && finder->backs[hit.triangle] == NONE))
        return (struct found_texel){.texel = NONE};
    vec2 place = on_front ? hit.barycentrics : (vec2){hit.barycentrics.y, hit.barycentrics.x};
    const struct uv_triangle *uv_triangle =
        uv_lookup_triangle(&finder->uv_lookup, on_front ? hit.triangle : finder->backs[hit.triangle], place);
    if (!uv_triangle)
        return (struct found_texel){.texel = NONE};
    vec2 at = uv_triangle_page_coords(uv_triangle, place);
    uint32_t x = (uint32_t)clamped(at.x, 0, UINT16_MAX), y = (uint32_t)clamped(at.y, 0, UINT16_MAX);
    const struct tile *tile = layout_tile_at(layout, uv_triangle->page, x, y);
    return (struct found_texel){tile_texel_at(tile, x, y), tile ? tile - layout->tiles : 0, x, y};
}

struct found_texel texel_finder_follow(const struct texel_finder *finder, struct random_walk *walk)
{
    struct found_texel found = {.texel = NONE};
    walk->transmits = true;
    while (found.texel == NONE && walk->steps < MOST_STEPS) {
        if (!walk_step(walk))
            return (struct found_texel){.texel = WALK_ESCAPED};
        bool leaves_front = dot3(walk->normal, face_vector(corners_of(walk->scene, walk->hit.triangle))) > 0;
        if (leaves_front == walk->on_front)
            found = texel_at_hit(finder, walk->hit, walk->on_front);
    }
    return found;
}

float area_of_texel(const struct scene *scene, const struct raster *raster, const struct texel *texel)
{
    const struct fragment *fragment = &raster->fragments[texel->first_fragment];
    float whole = length3(face_vector(corners_of(scene, fragment->triangle & ~FRAGMENT_PARALLELOGRAM)));
    float share = fabsf(doubled_area(fragment->corners)) * (fragment->triangle & FRAGMENT_PARALLELOGRAM ? 1 : 0.5f);
    return whole * share / fragment->area_cdf;
}
