#include "coordinator/export/settings.h"

#include <string.h>

#include "common/embed.h"
#include "common/file.h"
#include "coordinator/export/exposure.h"
#include "coordinator/job/light_groups.h"

EMBED(three_loader, "coordinator/export/loaders/three.js");
EMBED(three_glsl, "coordinator/export/loaders/three_glsl.js");
EMBED(three_groups, "coordinator/export/loaders/three_groups.js");
EMBED(three_probes, "coordinator/export/loaders/three_probes.js");
EMBED(three_reflections, "coordinator/export/loaders/three_reflections.js");
EMBED(three_shading, "coordinator/export/loaders/three_shading.js");
EMBED(three_textures, "coordinator/export/loaders/three_textures.js");
EMBED(three_webgl, "coordinator/export/loaders/three_webgl.js");
EMBED(three_webgpu, "coordinator/export/loaders/three_webgpu.js");
EMBED(babylon_loader, "coordinator/export/loaders/babylon.js");
EMBED(babylon_reflections, "coordinator/export/loaders/babylon_reflections.js");
EMBED(babylon_shading, "coordinator/export/loaders/babylon_shading.js");
EMBED(babylon_textures, "coordinator/export/loaders/babylon_textures.js");
EMBED(bevy_loader, "coordinator/export/loaders/bevy.rs");
EMBED(godot_loader, "coordinator/export/loaders/godot.gd");
EMBED(unity_loader, "coordinator/export/loaders/unity.cs");
EMBED(blender_loader, "coordinator/export/loaders/blender.py");

static const struct script_module three_modules[] = {{"three_glsl.js", three_glsl},
                                                     {"three_groups.js", three_groups},
                                                     {"three_probes.js", three_probes},
                                                     {"three_reflections.js", three_reflections},
                                                     {"three_shading.js", three_shading},
                                                     {"three_textures.js", three_textures},
                                                     {"three_webgl.js", three_webgl},
                                                     {"three_webgpu.js", three_webgpu},
                                                     {0}};

static const struct script_module babylon_modules[] = {{"babylon_reflections.js", babylon_reflections},
                                                       {"babylon_shading.js", babylon_shading},
                                                       {"babylon_textures.js", babylon_textures},
                                                       {0}};

static const struct engine engines[] = {
    [TARGET_PLAIN] = {"plain",
                      .encodings = {ENCODING_EXR, ENCODING_EXR_HALF, ENCODING_HDR, ENCODING_KTX2, ENCODING_RGBM,
                                    ENCODING_BC6H, ENCODING_ASTC},
                      .mixes_groups = true},
    [TARGET_THREE] = {"three", "lightmaps.js", three_loader, .modules = three_modules,
                      .encodings = {ENCODING_EXR_HALF, ENCODING_EXR, ENCODING_HDR, ENCODING_KTX2, ENCODING_BC6H,
                                    ENCODING_ASTC},
                      .mixes_groups = true, .needs_fallbacks = true, .reads_meshopt = true, .reflects = true},
    [TARGET_BABYLON] = {"babylon",
                        "lightmaps.js",
                        babylon_loader,
                        {ENCODING_KTX2},
                        .modules = babylon_modules,
                        .over_pi = true,
                        .directional = DIRECTIONAL_UNITY,
                        .lacks_exr = true,
                        .reflects = true},
    [TARGET_BEVY] = {"bevy",
                     "lightmaps.rs",
                     bevy_loader,
                     {ENCODING_KTX2},
                     .over_pi = true,
                     .rectangle_per_node = true,
                     .lacks_gpu_instancing = true,
                     .lacks_quantization = true,
                     .lacks_exr = true,
                     .reflects = true},
    [TARGET_GODOT] = {"godot", "lightmaps.gd", godot_loader,
                      .encodings = {ENCODING_EXR_HALF, ENCODING_EXR, ENCODING_HDR}, .over_pi = true,
                      .rectangle_per_node = true, .directional = DIRECTIONAL_GODOT, .script_finds_files = true,
                      .is_godot = true, .lacks_gpu_instancing = true, .lacks_quantization = true, .reflects = true},
    [TARGET_UNITY] = {"unity", "Lightmaps.cs", unity_loader,
                      .encodings = {ENCODING_EXR_HALF, ENCODING_EXR, ENCODING_HDR}, .over_pi = true,
                      .rectangle_per_node = true, .unity_axes = true, .directional = DIRECTIONAL_UNITY},
    [TARGET_BLENDER] = {"blender", "lightmaps.py", blender_loader,
                        .encodings = {ENCODING_EXR, ENCODING_EXR_HALF, ENCODING_HDR}, .over_pi = true,
                        .rectangle_per_node = true},
};

static const char *const encoding_names[] = {[ENCODING_EXR] = "exr", "half", "hdr", "ktx2", "rgbm", "bc6h", "astc"};

const char *encoding_name(enum encoding encoding)
{
    return encoding_names[encoding];
}

static bool engine_reads(const struct engine *engine, enum encoding encoding, struct error *error)
{
    char names[64], *end = names;
    for (size_t i = 0; i < COUNT_OF(engine->encodings) && engine->encodings[i]; i++) {
        if (engine->encodings[i] == encoding)
            return true;
        end = stpcpy(stpcpy(end, i ? "|" : ""), encoding_name(engine->encodings[i]));
    }
    *end = 0;
    return fail(error, "with --target %s, --encoding takes %s, not '%s'", engine->name, names, encoding_name(encoding));
}

float export_exposure(const struct export_settings *settings, const struct export_options *options)
{
    enum encoding encoding = settings->encoding;
    bool narrow = encoding != ENCODING_EXR && encoding != ENCODING_HDR;
    float exposure = options->exposure != 0 ? options->exposure : settings->ready || narrow ? EXPOSURE_AUTO : 1;
    return exposure == EXPOSURE_AUTO ? exposure_choose(settings->baked, &settings->viewpoints) : exposure;
}

static bool check_mixes(const struct export_settings *settings, const struct export_options *options,
                        struct error *error)
{
    const struct job *job = settings->baked->job;
    if ((options->groups || options->scenarios) && settings->single)
        return fail(error, "%s: a single .glb holds one mix of the light groups; choose it with --scenario",
                    options->output);
    if (options->scenarios && !job->scenario_count)
        return fail(error, "%s: --scenarios needs a bake whose job has `scenarios`", options->archive);
    if (options->groups && !job_has_mix(job))
        return fail(error, "%s: --groups needs a bake whose lights have a `group`", options->archive);
    return !options->groups || settings->engine->mixes_groups
           || fail(error, "the loader for %s does not mix light groups; --scenarios writes the pages of each mix",
                   settings->engine->name);
}

bool export_settings_resolve(const struct baked_scene *baked, const struct export_options *options,
                             struct export_settings *settings, struct error *error)
{
    const struct engine *engine = engines + options->target;
    bool single = path_has_extension(options->output, ".glb"), ready = single || options->target != TARGET_PLAIN;
    if (single && (options->target != TARGET_PLAIN || options->encoding != ENCODING_DEFAULT))
        return fail(error, "%s: a single .glb takes no --target or --encoding; leave them out, or name a folder",
                    options->output);
    enum encoding encoding = options->encoding != ENCODING_DEFAULT ? options->encoding : engine->encodings[0];
    *settings = (struct export_settings){
        baked, engine, encoding, 0, ready, options->keep_lights, options->keep_materials, options->groups, single, {0}};
    bool is_metered = ready && !(options->exposure > 0);
    if (!engine_reads(engine, encoding, error) || !check_mixes(settings, options, error)
        || (is_metered && !viewpoints_find(baked, &settings->viewpoints, error)))
        return false;
    settings->exposure = export_exposure(settings, options);
    return true;
}
