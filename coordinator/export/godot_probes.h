/* The probes in Godot's own form: tetrahedra, and a BSP tree that finds the one round a point. */
#pragma once

#include "coordinator/export/settings.h"
#include "coordinator/export/staged_files.h"

#define GODOT_PROBES "probes.tres"

/* Writes GODOT_PROBES. It is a text resource, since Godot leaves files of other kinds out of a packed game. */
bool godot_probes_export(const struct export_settings *settings, struct staged_files *staged, struct error *error);
