/* The settings of one export: the options, with the engine's conventions and all defaults filled in. */
#pragma once

#include "coordinator/export/export.h"
#include "coordinator/export/viewpoints.h"

#define SCENE "scene.glb"
#define MANIFEST "lightmaps.json"
#define PROBES "probes.json"
#define PROBE_CELLS "probe_cells.bin"
#define PROBE_MASKS "probe_masks.bin"

enum directional_form { DIRECTIONAL_RAW, DIRECTIONAL_GODOT, DIRECTIONAL_UNITY };

struct script_module {
    const char *name, *text;
};

struct engine {
    const char *name;
    const char *script_name, *script; /* its loader; NULL for the plain export */
    enum encoding encodings[7];       /* those that the loader reads, its default first */
    bool over_pi;                     /* a texel holds irradiance over pi */
    bool rectangle_per_node;          /* it has one lightmap rectangle for a node, not one for each primitive */
    bool unity_axes;                  /* v runs up, and X is mirrored */
    enum directional_form directional;
    bool script_finds_files;   /* beside itself, so each folder of pages needs a copy */
    bool is_godot;             /* it gets the files and extras of godot.h */
    bool mixes_groups;         /* its loader reads the light groups */
    bool lacks_gpu_instancing; /* its importer would draw one instance alone */
    bool lacks_quantization;   /* its importer refuses KHR_mesh_quantization */
    bool needs_fallbacks;      /* for pages in blocks, since it runs on any GPU */
    bool lacks_exr;
    bool reflects;      /* its loader applies the sky and the reflection probes */
    bool reads_meshopt; /* its loader has a decoder for EXT_meshopt_compression */

    const struct script_module *modules; /* that its loader imports, up to one with no name; may be NULL */
};

struct export_settings {
    const struct baked_scene *baked;
    const struct engine *engine;
    enum encoding encoding;
    float exposure;
    bool ready; /* ready to draw: it has the baked materials, and not the baked lamps */
    bool keep_lights, keep_materials;
    bool groups; /* The loader mixes the light groups, so the scene has each lamp and emitter at its own strength. */
    bool single; /* one .glb, with the lightmaps on its materials */
    struct viewpoints viewpoints; /* whose items are owned; empty unless the exposure follows them */
};

bool export_settings_resolve(const struct baked_scene *baked, const struct export_options *options,
                             struct export_settings *settings, struct error *error);

/* Returns what `--exposure` gives for the light of `settings->baked`. */
float export_exposure(const struct export_settings *settings, const struct export_options *options);

/* As --encoding spells it. */
const char *encoding_name(enum encoding encoding);
