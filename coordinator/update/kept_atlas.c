#include "coordinator/update/kept_atlas.h"

#include <string.h>

#include "common/layout_subset.h"
#include "common/parallel.h"
#include "common/stage_clock.h"
#include "coordinator/update/matching.h"
#include "coordinator/update/uncovered_faces.h"

bool jobs_can_share_atlas(const struct job *earlier, const struct job *later)
{
    return earlier->texels_per_unit == later->texels_per_unit && earlier->lightmap_size == later->lightmap_size
           && earlier->padding == later->padding && (later->texels_per_unit || earlier->max_pages == later->max_pages);
}

/* A node's primitives may share charts, so each instance's hash is that of its whole node, and of its place there. */
static uint64_t *object_hashes(const struct model *model)
{
    uint64_t *hashes = instance_shape_hashes(model);
    for (size_t first = 0, end; first < model->instance_count; first = end) {
        uint64_t hash = 0;
        for (end = first; end < model->instance_count && model->instances[end].node == model->instances[first].node;
             end++) {
            const struct instance *instance = &model->instances[end];
            const double rules[] = {instance->lightmapped, instance->texel_scale, instance->uvs, instance->page_set};
            HASH_WITH(hash, hashes[end]);
            HASH_WITH(hash, rules);
        }
        for (size_t i = first; i < end; i++)
            hashes[i] = hash + (i - first);
    }
    return hashes;
}

/* Returns, for each of the earlier instances, the later one that is the same, or NONE. */
static uint32_t *find_successors(const struct model *earlier, const struct model *later)
{
    uint64_t *old = object_hashes(earlier), *new = object_hashes(later);
    uint32_t *successors = match_hashes(new, later->instance_count, old, earlier->instance_count);
    free(old);
    free(new);
    return successors;
}

static uint32_t copy_unwrap(struct atlas *to, const struct atlas *from, uint32_t index, uint32_t primitive)
{
    struct unwrap unwrap = from->unwraps[index], copy = {primitive, to->triangle_count, unwrap.triangle_count};
    for (uint32_t i = 0; i < unwrap.triangle_count; i++)
        APPEND(to->triangles, to->triangle_count, from->triangles[unwrap.first_triangle + i]);
    APPEND(to->unwraps, to->unwrap_count, copy);
    return to->unwrap_count - 1;
}

/* Adds the placements of another atlas, with their unwraps. `successors` renumbers the instances, unless it is NULL. */
static void copy_placements(struct atlas *to, const struct atlas *from, const uint32_t *successors,
                            const struct model *model)
{
    uint32_t *copies = memset(allocate(from->unwrap_count, sizeof *copies), 0xff, from->unwrap_count * sizeof *copies);
    for (size_t i = 0; i < from->placement_count; i++) {
        struct placement placement = from->placements[i];
        placement.instance = successors ? successors[placement.instance] : placement.instance;
        if (placement.instance == NONE)
            continue;
        uint32_t *copy = &copies[placement.unwrap], primitive = model->instances[placement.instance].primitive;
        if (*copy == NONE || to->unwraps[*copy].primitive != primitive)
            *copy = copy_unwrap(to, from, placement.unwrap, primitive);
        placement.unwrap = *copy;
        APPEND(to->placements, to->placement_count, placement);
    }
    free(copies);
    atlas_sort_placements(to);
}

/* Charts the objects that `atlas` lacks, and adds them. `kept` is its layout. */
static bool add_other_objects(struct atlas *atlas, const struct layout *kept, const struct imported_scene *imported,
                              const struct occluder_source *source, struct warnings *warnings, struct error *error)
{
    struct model others = *imported->model;
    others.instances = duplicate(others.instances, others.instance_count, sizeof *others.instances);
    uint32_t *page_sets =
        memset(allocate(atlas->page_count, sizeof(uint32_t)), 0xff, atlas->page_count * sizeof(uint32_t));
    for (const struct placement *at = atlas->placements; at < atlas->placements + atlas->placement_count; at++) {
        others.instances[at->instance].lightmapped = false;
        page_sets[at->page] = others.instances[at->instance].page_set;
    }
    struct atlas added;
    bool done = atlas_build_onto(&(struct used_pages){kept, page_sets, atlas->texels_per_unit}, &others, source,
                                 imported->job, &added, warnings, error);
    if (done) {
        copy_placements(atlas, &added, NULL, imported->model);
        free(atlas->pages);
        atlas->pages = duplicate(added.pages, atlas->page_count = added.page_count, sizeof *added.pages);
    }
    atlas_free(&added);
    free(page_sets);
    free(others.instances);
    return done;
}

/* Keeps the objects that have successors. */
static bool make_atlas(const struct bake_state *earlier, const struct imported_scene *imported,
                       const uint32_t *successors, const struct occluder_source *source,
                       struct unwrapped_scene *unwrapped, struct warnings *warnings, struct error *error)
{
    const struct atlas *old = &earlier->unwrapped->atlas;
    const struct model *model = imported->model;
    struct atlas *atlas = &unwrapped->atlas;
    TIMED(TIMED_LAYOUT, copy_placements(atlas, old, successors, model));
    if (!atlas->placement_count)
        return atlas_build(model, source, imported->job, atlas, warnings, error)
               && unwrapped_scene_lay_out(unwrapped, model, error);
    atlas->pages = duplicate(old->pages, atlas->page_count = old->page_count, sizeof *old->pages);
    atlas->texels_per_unit = old->texels_per_unit;
    struct layout fewer = {0};
    bool keeps_all = atlas->placement_count == old->placement_count, done = true;
    const struct layout *kept = keeps_all ? &earlier->unwrapped->layout : &fewer;
    if (!keeps_all)
        TIMED(TIMED_LAYOUT, done = atlas_lay_out(atlas, model, &fewer, error));
    done = done && add_other_objects(atlas, kept, imported, source, warnings, error)
           && unwrapped_scene_lay_out(unwrapped, model, error);
    if (done)
        unwrapped->kept = layout_intersection(&unwrapped->layout, kept);
    layout_free(&fewer);
    return done;
}

/* The search for uncovered objects, on a thread of its own. */
struct uncovering {
    const struct bake_state *earlier;
    const struct model *later;
    const struct surface_differences *differences;
    const struct occluder_source *source;
    uint32_t *successors;
    pthread_mutex_t source_lock; /* Only one thread at a time may ask for the occluders. */
    bool is_done;
    struct error error;
};

static const struct occluders *get_occluders_in_turn(void *context, struct error *error)
{
    struct uncovering *uncovering = context;
    pthread_mutex_lock(&uncovering->source_lock);
    const struct occluders *occluders = uncovering->source->get_occluders(uncovering->source->context, error);
    pthread_mutex_unlock(&uncovering->source_lock);
    return occluders;
}

static void *find_uncovered(void *context)
{
    struct uncovering *uncovering = context;
    uncovering->is_done = drop_uncovered_objects(uncovering->earlier, uncovering->later, uncovering->differences,
                                                 &(struct occluder_source){get_occluders_in_turn, uncovering, NULL},
                                                 uncovering->successors, &uncovering->error);
    return NULL;
}

/* Few edits uncover anything, so the atlas is made during the search, and made again if that drops an object. */
bool atlas_update(const struct bake_state *earlier, const struct imported_scene *imported,
                  const struct surface_differences *differences, const struct occluder_source *source,
                  struct unwrapped_scene *unwrapped, struct warnings *warnings, struct error *error)
{
    size_t count = earlier->imported.model->instance_count;
    uint32_t *successors = find_successors(earlier->imported.model, imported->model);
    struct uncovering uncovering = {earlier,
                                    imported->model,
                                    differences,
                                    source,
                                    duplicate(successors, count, sizeof *successors),
                                    .source_lock = PTHREAD_MUTEX_INITIALIZER};
    struct async_task search = async_start(find_uncovered, &uncovering);
    struct warnings first_warnings = {.quiet = true};
    bool done = make_atlas(earlier, imported, successors,
                           &(struct occluder_source){get_occluders_in_turn, &uncovering, source->helpers}, unwrapped,
                           &first_warnings, error);
    async_wait(&search);
    if (!uncovering.is_done) {
        *error = uncovering.error;
        done = false;
    } else if (memcmp(successors, uncovering.successors, count * sizeof *successors) != 0) {
        unwrapped_scene_free(unwrapped);
        done = make_atlas(earlier, imported, uncovering.successors, source, unwrapped, warnings, error);
    } else {
        warnings_add_all(warnings, &first_warnings);
    }
    warnings_free(&first_warnings);
    free(uncovering.successors);
    free(successors);
    return done;
}
