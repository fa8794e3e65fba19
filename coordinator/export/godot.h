/* What an export for Godot has beyond the script that every target gets. */
#pragma once

#include "coordinator/export/settings.h"
#include "coordinator/export/staged_files.h"

/* Godot's importer drops most glTF extensions, but keeps extras. This copies what the script needs of each material
 * and lamp to `extras.gltf`. */
void godot_copy_to_extras(json_t *root);

/* Writes a scene that joins the script to `scene_path`, which is relative to it, the probes with their shader,
 * and the rectangles of UVs that were kept. */
bool godot_files_export(const struct export_settings *settings, struct staged_files *staged, const char *scene_path,
                        struct error *error);
