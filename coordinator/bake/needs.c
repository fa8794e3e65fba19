#include "coordinator/bake/needs.h"

#include "kernels/world.h"

/* In bytes. */
static const double program_size = 50e6; /* with its libraries */
static const double tree_per_triangle = 300, finishing_per_pixel = 130, schedule_per_texel = 8;

/* Of the scene and the layout, which every rank holds. */
static double shared_size(const struct bake *bake)
{
    double size = 0;
#define ADD_SCENE_ARRAY(type, name, count) size += (double)bake->scene.count * sizeof(type);
#define ADD_LAYOUT_ARRAY(type, name, count) size += (double)bake->layout.count * sizeof(type);
    SCENE_ARRAYS(ADD_SCENE_ARRAY)
    LAYOUT_ARRAYS(ADD_LAYOUT_ARRAY)
    return size;
}

static double sums_size(const struct sums *sums, uint32_t samples)
{
    int copies = whole_samples(samples) == samples ? 1 : 2;
    return (double)sums->count * (double)(sizeof(uint32_t) + sizeof(vec4) * sums->term_count * copies);
}

static double pixel_size(uint32_t layers)
{
    size_t size = sizeof(vec3) + sizeof(uint32_t) + sizeof(float) + sizeof(uint8_t);
    size += layers & LAYER_DIRECTIONAL ? 3 * sizeof(vec3) : 0;
    size += layers & LAYER_SHADOWMASK ? sizeof(vec4) : 0;
    size += layers & LAYER_OCCLUSION ? sizeof(float) : 0;
    return (double)size;
}

struct needs needs_of(const struct bake *bake)
{
    double pixels = 0, largest_page = 0, texels = bake->layout.texel_count;
    for (size_t i = 0; i < bake->atlas.page_count; i++) {
        double area = (double)bake->atlas.pages[i].width * bake->atlas.pages[i].height;
        pixels += area;
        largest_page = fmax(largest_page, area);
    }
    double sums =
        sums_size(&bake->progress.texels, bake->job.samples) + sums_size(&bake->progress.probes, bake->job.samples);
    double lightmaps = pixels * pixel_size(bake->scene.settings.layers);
    double document = (double)bake->document.binary.size;
    double kept = document + (double)(bake->atlas.piece_count * sizeof(struct piece)) + sums
                  + texels * (sizeof(struct texel_place) + sizeof(struct footing));

    double per_triangle = tree_per_triangle + (bake->scene.pixel_count ? sizeof(struct swatch) : 0);
    double worker = program_size + shared_size(bake) + bake->scene.triangle_count * per_triangle;
    double tracing = sums + texels * schedule_per_texel; /* A checkpoint has a copy of the sums. */
    double finishing = lightmaps + largest_page * finishing_per_pixel;
    return (struct needs){worker + kept + document + fmax(tracing, finishing), worker, kept + lightmaps};
}
