#include "coordinator/viewer/probes.h"

#include <string.h>

#include "coordinator/export/dering.h"
#include "coordinator/export/probes.h"
#include "coordinator/groups/mixing.h"

struct bytes probes_pack_places(const struct viewer_scene *scene)
{
    const struct baked_scene *baked = &scene->baked;
    size_t count = baked->scene->probe_count;
    vec4 *places = count ? allocate(count, sizeof *places) : NULL;
    for (size_t i = 0; i < count; i++)
        places[i] = with_w(baked->scene->probes[i], !baked->valid_probes || baked->valid_probes[i] ? 1 : 0);
    return (struct bytes){(unsigned char *)places, count * sizeof *places};
}

struct bytes probes_pack_cells(const struct viewer_scene *scene)
{
    struct probe_volume volume = {0};
    struct bytes cells = {0};
    if (scene->baked.job->probes.automatic && probe_volume_create(&scene->baked, &volume, &(struct error){0})) {
        const vec4 root = with_w(volume.cells->low, volume.cells->side);
        cells.size = volume.cell_count * sizeof(struct exported_cell);
        cells.data = reallocate(probe_cells_export(&volume), cells.size + sizeof root, 1);
        memcpy(cells.data + cells.size, &root, sizeof root);
        cells.size += sizeof root;
    }
    probe_volume_free(&volume);
    return cells;
}

struct bytes probes_pack_light(const struct viewer_scene *scene)
{
    const struct baked_scene *baked = &scene->baked;
    if (!baked->scene->probe_count)
        return (struct bytes){0};
    size_t count = baked->scene->probe_count, groups = baked->job->group_count;
    vec3 *from_sums = baked->group_harmonics ? NULL : group_harmonics(scene->progress, groups, count);
    vec3 *harmonics = harmonics_mix(from_sums ? from_sums : baked->group_harmonics, baked->factors, groups, count);
    free(from_sums);
    for (size_t i = 0; i < count; i++)
        dering_probe(harmonics + i * PROBE_TERMS);
    return (struct bytes){(unsigned char *)harmonics, count * PROBE_TERMS * sizeof *harmonics};
}
