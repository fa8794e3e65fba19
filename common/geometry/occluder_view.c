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
    view->surfaces = duplicate(scene->surfaces, scene->surface_count, sizeof *scene->surfaces);
    view->materials = duplicate(scene->materials, scene->material_count, sizeof *scene->materials);
    for (struct material *material = view->materials; material < view->materials + view->material_count; material++) {
        material->emission = splat(0); /* It would decide coplanar ties, and the survey must not depend on light. */
        if (material->flags & MATERIAL_BLEND) {
            material->flags = (material->flags & ~MATERIAL_BLEND) | MATERIAL_MASK;
            material->alpha_cutoff = MIN_BLOCKING_ALPHA;
        }
    }
    for (struct surface *surface = view->surfaces; surface < view->surfaces + view->surface_count; surface++) {
        const struct material *material = &view->materials[surface->material];
        if (is_glass_all_over(material)
            || (material->flags & MATERIAL_MASK && material->alpha < material->alpha_cutoff))
            surface->flags &= ~SURFACE_CASTS;
    }
    return view;
}

void occluder_view_free(struct scene *view)
{
    if (!view)
        return;
    free(view->surfaces);
    free(view->materials);
    free(view);
}
