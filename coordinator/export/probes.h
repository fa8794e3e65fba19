/* Writes the light probes in an engine's conventions. */
#pragma once

#include "coordinator/export/probe_volume.h"
#include "coordinator/export/settings.h"
#include "coordinator/export/staged_files.h"

/* A new object of flat arrays: three "positions", one "valid" and nine times RGB "sh" for each probe. */
json_t *probes_export(const struct export_settings *settings);

/* Writes the cells of automatic probes and any shadowmask of theirs, and describes them in the manifest. */
bool probe_volume_export(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                         struct error *error);

/* A cell of the octree, as it is in a file. */
struct exported_cell {
    uint32_t first_child, corners[8];
    uint8_t masks[CELL_VOXELS];
};

/* Returns all the cells, for the caller to free. It traces rays. */
struct exported_cell *probe_cells_export(const struct probe_volume *volume);
