/* The octree of `probes: auto`, and which probes can be seen from where. Each leaf has 4 x 4 x 4 voxels, and each voxel
 * blends only those of the leaf's corners that it sees. So light does not come through a wall. */
#pragma once

#include "common/box.h"
#include "common/geometry/occluders.h"
#include "coordinator/atlas/baked_scene.h"

enum { VOXELS_ALONG = 4, CELL_VOXELS = VOXELS_ALONG * VOXELS_ALONG * VOXELS_ALONG };

/* Corners, children and voxels are numbered with x running fastest, and then y. */
struct probe_cell {
    uint32_t first_child; /* of eight in a row; 0 in a leaf */
    uint32_t corners[8];  /* probes */
    vec3 low;
    float side;
};

/* A zeroed one is empty. */
struct probe_volume {
    const struct baked_scene *baked;
    struct occluders occluders; /* owned */
    struct probe_cell *cells;   /* owned; the root is first */
    size_t cell_count;
};

/* The bake must have automatic probes. Free the volume even if this fails. */
bool probe_volume_create(const struct baked_scene *baked, struct probe_volume *volume, struct error *error);
void probe_volume_free(struct probe_volume *volume);

/* Returns a bit for each corner that a leaf's voxel blends. It traces rays. */
uint8_t probe_volume_mask(const struct probe_volume *volume, const struct probe_cell *cell, uint32_t voxel);

/* Up to eight probes, with weights that need not add up to 1. */
struct probe_weights {
    uint32_t probes[8];
    float weights[8];
};

/* A point outside the volume gets the weights of the nearest one inside. */
struct probe_weights probe_volume_weights(const struct probe_volume *volume, vec3 point);
