/* Compares two states of a scene: which surfaces and which sources of light are not the same. */
#pragma once

#include "common/box.h"
#include "coordinator/import/imported_scene.h"

/* A zeroed one is empty. */
struct surface_differences {
    /* Owned. The bounds of what blocks rays in one state and not in the other, in the later flat scene's space. */
    struct box *boxes;
    size_t box_count;
    struct box *changed_boxes; /* owned; likewise, of all surfaces that block or reflect light otherwise */
    size_t changed_box_count;
    bool any;                    /* whether any surface blocks or reflects light otherwise */
    uint64_t *surface_hashes[2]; /* owned; for each of the earlier and of the later surfaces, of all but its emission */
    uint64_t
        *link_set_hashes[2]; /* owned; for each link set up to NO_SURFACES, of the unchanged surfaces that it lacks */
    double shift[3];         /* from the earlier flat scene's space to the later one's */
};

struct surface_differences surface_differences_find(const struct imported_scene *earlier,
                                                    const struct imported_scene *later);
void surface_differences_free(struct surface_differences *differences);

/* One state's light, as the sum of two scenes. */
struct split_light {
    struct relit_scene shared; /* the sources that both states have */
    struct relit_scene own;
};

/* `scenes` are the earlier and the later one, or the same light group's. */
void split_light_create(const struct surface_differences *differences, const struct scene *const scenes[2],
                        struct split_light split[2]);
void split_light_free(struct split_light *split);
