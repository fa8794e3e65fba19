#include "common/geometry/occluder_view.h"

#include "common/memory.h"

/* A blended surface with at least this alpha is an occluder. The light that it lets through is much less than a leak
 * would bring, and textures that are meant to be solid often fall a little short of 1. */
#define MIN_BLOCKING_ALPHA 0.75f

static bool is_glass_all_over(const struct material *material)
{
    return material->transmission > 0 && !material->maps[MAP_TRANSMISSION].width;
}

struct scene *occluder_view_create(const struct scene *scene)
{
    struct scene *view = duplicate(scene, 1, sizeof *scene);
    view->materials = duplicate(scene->materials, scene->material_count, sizeof *scene->materials);
    for (struct material *material = view->materials; material < view->materials + view->material_count; material++) {
        material->flags &= ~(uint32_t)MATERIAL_RANKED_AS_EMITTER;
        material->emission = splat(0); /* It would decide coplanar ties, and the survey must not depend on light. */
        if (material->flags & MATERIAL_BLEND) {
            material->flags = (material->flags & ~MATERIAL_BLEND) | MATERIAL_MASK;
            material->alpha_cutoff = MIN_BLOCKING_ALPHA;
        }
        if (is_glass_all_over(material))
            *material = (struct material){.flags = MATERIAL_MASK, .alpha_cutoff = 1};
    }
    return view;
}

bool occluder_view_may_block(const struct scene *view, const struct surface *surface)
{
    const struct material *material = &view->materials[surface->material];
    return surface->flags & SURFACE_CASTS
           && !(material->flags & MATERIAL_MASK && material->alpha < material->alpha_cutoff);
}

void occluder_view_free(struct scene *view)
{
    if (!view)
        return;
    free(view->materials);
    free(view);
}
