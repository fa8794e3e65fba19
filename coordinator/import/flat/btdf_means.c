#include "coordinator/import/flat/btdf_means.h"

#include "common/memory.h"
#include "kernels/btdf.h"

enum { MIN_SAMPLES = 1024 }; /* on each primitive; every triangle also gets at least one */

/* Sums over a material's surfaces, weighted by area and by how much each point transmits. */
struct map_sums {
    double base[3], colour[3], weight;
};

static void add_triangle(const struct scene *scene, uint32_t index, uint32_t samples, struct map_sums *sums)
{
    struct triangle triangle = scene->triangles[index];
    double area = length3(face_vector(triangle_corners(scene, triangle))) / 2;
    for (uint32_t i = 0; i < samples; i++) {
        struct surface_interaction interaction =
            interaction_at(scene, triangle, sample_uniform_triangle(sobol_2d(sequence_at(0, i + index * samples), 0)));
        double weight =
            area / samples * interaction_opacity(scene, interaction) * btdf_map(scene, interaction, BTDF_FACTOR_MAP).w;
        vec3 base = xyz(interaction_map(scene, interaction, MAP_BASE)),
             colour = xyz(btdf_map(scene, interaction, BTDF_COLOUR_MAP));
        for (uint32_t channel = 0; channel < 3; channel++) {
            sums->base[channel] += weight * component(base, channel);
            sums->colour[channel] += weight * component(colour, channel);
        }
        sums->weight += weight;
    }
}

static vec3 mean_of(const double sum[3], double weight)
{
    return weight > 0 ? (vec3){sum[0] / weight, sum[1] / weight, sum[2] / weight} : splat(1);
}

/* Only one instance of each primitive is sampled, so the time does not grow with the number of instances. The means
 * are for texels, so prototypes do not count. */
void btdf_means_measure(const struct model *model, struct scene *scene)
{
    struct map_sums *sums = allocate(scene->btdf_count, sizeof *sums);
    bool *measured = allocate(model->primitive_count, sizeof *measured);
    for (size_t i = 0; i < model->instance_count; i++) {
        const struct instance *instance = &model->instances[i];
        uint32_t material = scene->surfaces[model_surface_of_instance(model, i)].material;
        uint32_t count = instance->triangle_count;
        if (!count || measured[instance->primitive]
            || !(scene->materials[material].flags & MATERIAL_DIFFUSE_TRANSMISSION))
            continue;
        measured[instance->primitive] = true;
        for (uint32_t k = 0; k < count; k++)
            add_triangle(scene, instance->first_triangle + k, (MIN_SAMPLES + count - 1) / count, &sums[material]);
    }
    for (uint32_t i = 0; i < scene->btdf_count; i++) {
        scene->btdfs[i].base_map_mean = mean_of(sums[i].base, sums[i].weight);
        scene->btdfs[i].colour_map_mean = mean_of(sums[i].colour, sums[i].weight);
    }
    free(measured);
    free(sums);
}
