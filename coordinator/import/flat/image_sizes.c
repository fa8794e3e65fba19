/* Decides the size at which each image is kept. A bake cannot show detail that is much finer than its texels. */
#include <stdio.h>
#include <string.h>

#include "common/grouping.h"
#include "coordinator/import/flat/material_table.h"
#include "coordinator/import/model/attribute.h"
#include "coordinator/import/model/primitive.h"

enum { FEW_PIXELS = 1 << 23 };                                       /* So many in all are left as they are. */
enum { PIXELS_FOR_BAKING = 1 << 27, PIXELS_FOR_PICTURES = 1 << 28 }; /* the most that are kept, at 4 bytes each */
enum { FEWEST_KEPT = 512 * 512 };                  /* unless there is no room; the viewer shows them */
enum { PIXELS_PER_TEXEL = 4, OPACITY_FACTOR = 4 }; /* An image with opacity gets that factor on all these. */
enum { SAMPLED_TRIANGLES = 256 };

/* The share of a primitive's area that may get fewer pixels than it needs, because its UVs are squeezed. */
#define SQUEEZED_SHARE 0.02

static float triangle_area_in(const struct primitive *primitive, const uint32_t corners[3])
{
    const vec3 *at = primitive->positions;
    return length3(cross3(minus(at[corners[1]], at[corners[0]]), minus(at[corners[2]], at[corners[0]]))) / 2;
}

static double uv_area_of(const struct elements *uvs, const uint32_t corners[3])
{
    double u = elements_value(uvs, corners[0], 0), v = elements_value(uvs, corners[0], 1);
    return fabs((elements_value(uvs, corners[1], 0) - u) * (elements_value(uvs, corners[2], 1) - v)
                - (elements_value(uvs, corners[1], 1) - v) * (elements_value(uvs, corners[2], 0) - u))
           / 2;
}

/* Returns how many times the primitive's own area the whole UV square would cover, where its UVs are coarsest. It is
 * infinite for a palette, whose triangles each take one pixel. */
static double coarsest_coverage(const struct primitive *primitive, const struct elements *uvs)
{
    uint64_t order[SAMPLED_TRIANGLES];
    float areas[SAMPLED_TRIANGLES], ratios[SAMPLED_TRIANGLES];
    uint32_t count = primitive->triangle_count < SAMPLED_TRIANGLES ? primitive->triangle_count : SAMPLED_TRIANGLES;
    double area = 0, passed = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *corners = primitive->corners + 3 * ((uint64_t)i * primitive->triangle_count / count);
        area += areas[i] = triangle_area_in(primitive, corners);
        ratios[i] = greater((float)(areas[i] / uv_area_of(uvs, corners)), 0);
        order[i] = heaviest_first(ratios[i], i);
    }
    qsort(order, count, sizeof *order, compare_keys);
    for (uint32_t i = 0; i < count; i++)
        if ((passed += areas[(uint32_t)order[i]]) > SQUEEZED_SHARE * area)
            return ratios[(uint32_t)order[i]] / (area * primitive->triangle_count / count);
    return 0;
}

/* Returns the texels that each primitive's largest instance would have, lightmapped or not. The caller frees them. */
static double *texels_of_primitives(const struct model *model, const struct job *job)
{
    double *texels = allocate(model->primitive_count, sizeof *texels), lightmapped = 0;
    for (const struct instance *at = model->instances; at < model->instances + model->instance_count; at++) {
        double area = at->extent.area * at->texel_scale * at->texel_scale;
        texels[at->primitive] = fmax(texels[at->primitive], area);
        lightmapped += at->lightmapped ? area : 0;
    }
    double pages = (double)job->max_pages * job->lightmap_size * job->lightmap_size;
    double per_area = job->texels_per_unit ? job->texels_per_unit * job->texels_per_unit
                                           : pages / (lightmapped ? lightmapped : model->area);
    for (size_t i = 0; i < model->primitive_count; i++)
        texels[i] *= per_area;
    return texels;
}

/* An attribute that cannot be read is reported when the vertices are written. */
static void note_needs(struct material_table *table, const struct primitive *primitive, double texels)
{
    const struct material_entry *entry = material_table_entry(table, primitive);
    for (const struct uv_mapping *mapping = entry->mappings; mapping < entry->mappings + MATERIAL_MAPS; mapping++) {
        if (mapping->image == NONE)
            continue;
        char name[32];
        struct elements uvs = {0};
        snprintf(name, sizeof name, "TEXCOORD_%u", mapping->uv_set);
        attribute_read(table->document, primitive, name, 2, 2, &uvs, &(struct error){0});
        const double(*rows)[3] = mapping->transform;
        double coverage =
            uvs.count ? coarsest_coverage(primitive, &uvs) / fabs(rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0])
                      : INFINITY;
        struct table_image *image = &table->images[mapping->image];
        image->needed_pixels = fmax(image->needed_pixels, PIXELS_PER_TEXEL * texels * coverage);
        free(uvs.bytes.data);
    }
}

/* A mask's own test needs each pixel's alpha, unless its cutoff is the same everywhere. */
static struct image_meaning meaning_for(const struct material_entry *entry, int kind, bool has_vertex_alpha)
{
    const struct material *material = &entry->material;
    bool has_opacity = kind == MAP_BASE && material->flags & (MATERIAL_MASK | MATERIAL_BLEND);
    bool is_plain_mask = has_opacity && material->flags & MATERIAL_MASK && !has_vertex_alpha && material->alpha > 0;
    return (struct image_meaning){kind == MAP_TRANSMISSION, has_opacity,
                                  is_plain_mask ? material->alpha_cutoff / material->alpha : 0};
}

static void note_meanings(struct material_table *table, const struct primitive *primitive)
{
    const struct material_entry *entry = material_table_entry(table, primitive);
    const json_t *attributes = json_object_get(primitive_json(table->document, primitive), "attributes");
    const json_t *colours = gltf_follow(table->document, "accessors", attributes, "COLOR_0");
    bool has_vertex_alpha = entry->vertex_alpha && strcmp(gltf_text(colours, "type", ""), "VEC4") == 0;
    for (int kind = 0; kind < MATERIAL_MAPS; kind++) {
        if (entry->mappings[kind].image == NONE)
            continue;
        struct table_image *image = &table->images[entry->mappings[kind].image];
        struct image_meaning meaning = meaning_for(entry, kind, has_vertex_alpha), *known = &image->meaning;
        bool differs = meaning.is_linear != known->is_linear || meaning.has_opacity != known->has_opacity
                       || meaning.cutoff != known->cutoff;
        if (image->has_meaning && differs)
            meaning = (struct image_meaning){0}, image->needed_pixels = INFINITY;
        if (kind == MAP_BASE && entry->material.flags & MATERIAL_MASK && !(meaning.cutoff > 0))
            image->needed_pixels = INFINITY;
        image->meaning = meaning, image->has_meaning = true;
    }
}

static double pixels_of(const struct table_image *image)
{
    return (double)image->width * image->height;
}

static double opacity_factor(const struct table_image *image)
{
    return image->meaning.has_opacity ? OPACITY_FACTOR : 1;
}

static void halve(struct table_image *image)
{
    image->width = (image->width + 1) / 2, image->height = (image->height + 1) / 2;
}

static double total_pixels(const struct material_table *table)
{
    double total = 0;
    for (size_t i = 0; i < table->image_count; i++)
        total += pixels_of(&table->images[i]);
    return total;
}

/* Halves the largest images first. */
static void fit_budget(struct material_table *table, double budget)
{
    double total = total_pixels(table);
    for (uint32_t most = 1u << 28; total > budget && most; most /= 2)
        for (struct table_image *image = table->images; image < table->images + table->image_count && total > budget;
             image++) {
            if (pixels_of(image) <= most * opacity_factor(image))
                continue;
            total -= pixels_of(image);
            halve(image);
            total += pixels_of(image);
        }
}

void material_table_size_images(struct material_table *table, const struct model *model, const struct job *job)
{
    if (model->use == MODEL_VERBATIM || total_pixels(table) <= FEW_PIXELS)
        return;
    double *texels = texels_of_primitives(model, job);
    for (size_t i = 0; i < model->primitive_count; i++) {
        note_meanings(table, &model->primitives[i]);
        note_needs(table, &model->primitives[i], model->use == MODEL_FOR_PICTURES ? INFINITY : texels[i]);
    }
    free(texels);
    for (struct table_image *image = table->images; image < table->images + table->image_count; image++)
        while (pixels_of(image) / 4 >= opacity_factor(image) * fmax(image->needed_pixels, FEWEST_KEPT))
            halve(image);
    fit_budget(table, model->use == MODEL_FOR_PICTURES ? PIXELS_FOR_PICTURES : PIXELS_FOR_BAKING);
}
