#include "coordinator/export/export.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/file.h"
#include "common/parallel.h"
#include "coordinator/export/baked_materials.h"
#include "coordinator/export/gltfast.h"
#include "coordinator/export/godot.h"
#include "coordinator/export/godot_probes.h"
#include "coordinator/export/gpu_instancing.h"
#include "coordinator/export/groups.h"
#include "coordinator/export/image.h"
#include "coordinator/export/lamps.h"
#include "coordinator/export/materials.h"
#include "coordinator/export/meshes.h"
#include "coordinator/export/mixes.h"
#include "coordinator/export/packing.h"
#include "coordinator/export/pages.h"
#include "coordinator/export/probes.h"
#include "coordinator/export/prune.h"
#include "coordinator/export/shading.h"
#include "coordinator/export/surroundings.h"
#include "coordinator/import/gltf/gltf.h"
#include "coordinator/import/load/basis_fallbacks.h"

/* A pattern for every file name that an export can write in its folder. */
#define EXPORTED_NAMES                                                     \
    "@(" SCENE "|" PROBES "|" PROBE_CELLS "|" PROBE_MASKS "|" GODOT_PROBES \
    "|[lL]ightmaps.*|three_*.js|babylon_*.js|sky.*|group_*.*|*_[0-9][0-9][0-9][0-9].*)"

static bool compresses_meshes(const struct export_settings *settings)
{
    return settings->engine->reads_meshopt && gltf_get(settings->baked->document->root, KEY_COMPRESSED);
}

/* Returns NULL if the job has none. */
static json_t *views_of(const struct job *job)
{
    json_t *views = job->view_count ? json_array() : NULL;
    for (const struct job_view *view = job->views; view < job->views + job->view_count; view++) {
        const double *from = view->position, *to = view->target;
        json_array_append_new(views,
                              json_pack("{s[fff] s[fff] sf sf}", "position", from[0], from[1], from[2], "target", to[0],
                                        to[1], to[2], "fov", view->fov * 180 / PI, "aspect", view->aspect));
    }
    return views;
}

static json_t *manifest_create(const struct export_settings *settings)
{
    json_t *rgbm =
        settings->encoding == ENCODING_RGBM ? json_pack("{sf sf}", "range", RGBM_RANGE, "gamma", RGBM_GAMMA) : NULL;
    return json_pack(
        "{ss ss ss sf ss ss so* so* ss* so* s[] s[] s[]}", "scene", SCENE, "target", settings->engine->name, "texel",
        settings->engine->over_pi ? "irradiance/pi" : "irradiance", "exposure", settings->exposure, "filter",
        filters_bicubically(settings->baked->job) ? "bicubic" : "bilinear", "encoding",
        encoding_name(settings->encoding), "rgbm", rgbm, "meshopt", compresses_meshes(settings) ? json_true() : NULL,
        "probes", settings->baked->scene->probe_count ? PROBES : NULL, "views", views_of(settings->baked->job),
        "lightmaps", "instances", "lights");
}

static bool rewrite_scene(const struct export_settings *settings, struct document *output, json_t *manifest,
                          struct error *error)
{
    const struct document *input = settings->baked->document;
    output->path = text_format("%s", input->path);
    output->root = json_deep_copy(input->root);
    json_object_del(output->root, KEY_COMPRESSED);
    if (input->binary.size)
        document_append_view(output, input->binary.data, input->binary.size); /* at 0, where its views expect it */
    if (!meshes_export(settings, output, json_object_get(manifest, "instances"), error))
        return false;
    if (settings->ready)
        apply_baked_materials(settings, output);
    basis_drop_fallbacks(output); /* after the material overrides, which may read them */
    json_t *embedded = settings->single ? pages_embed(settings, output) : NULL;
    materials_export(settings, output->root, embedded);
    json_decref(embedded);
    lamps_export(settings, output, json_object_get(manifest, "lights"));
    if (settings->engine->is_godot)
        godot_copy_to_extras(output->root);
    gpu_instancing_restore(settings, output->root, manifest);
    if (settings->engine->unity_axes)
        gltfast_adapt(output->root, json_object_get(manifest, "lights"));
    return true;
}

static bool write_scene(const struct export_settings *settings, struct staged_files *staged, const char *name,
                        json_t *manifest, struct error *error)
{
    struct document output = {0}, pruned = {0};
    struct bytes glb = {0};
    bool compresses = compresses_meshes(settings);
    bool written = rewrite_scene(settings, &output, manifest, error)
                   && (!settings->engine->lacks_quantization || meshes_dequantize(&output, error))
                   && (!compresses || meshes_prepare_compression(settings, &output, error));
    if (written)
        document_prune(&output, &pruned);
    if (written && compresses)
        meshes_compress(&pruned);
    document_free(&output);
    written =
        written && document_to_glb(&pruned, &glb, error) && staged_files_write(staged, name, glb.data, glb.size, error);
    document_free(&pruned);
    free(glb.data);
    return written;
}

/* Cleans up after any export that was killed, and checks that a scene in the folder came from an export. The input
 * paths in the archive cannot show that, since they are wrong once the folder has been moved. */
static bool prepare_folder(const char *folder, struct error *error)
{
    char *scene = text_format("%s/" SCENE, folder), *manifest = text_format("%s/" MANIFEST, folder);
    char *any_file = text_format("%s/" EXPORTED_NAMES, folder);
    bool was_cut_short = file_remove_temps(manifest, false);
    file_remove_temps(any_file, true);
    bool ours = was_cut_short || access(scene, F_OK) != 0 || access(manifest, F_OK) == 0
                || fail(error, "%s: is not from an earlier export, and may be an input; give another -o", scene);
    free(any_file);
    free(manifest);
    free(scene);
    return ours;
}

/* Serialises exports to one folder, where the file system has locks. Closing the descriptor releases the lock. */
static int lock_folder(const char *folder)
{
    int descriptor = folder_make(folder, &(struct error){0}) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (descriptor >= 0)
        flock(descriptor, LOCK_EX);
    return descriptor;
}

struct scene_export {
    const struct export_settings *settings;
    struct staged_files *staged;
    json_t *manifest;
    bool written;
    struct error error;
};

static void *export_scene(void *context)
{
    struct scene_export *work = context;
    work->written = write_scene(work->settings, work->staged, SCENE, work->manifest, &work->error);
    return NULL;
}

/* The two fill different lists of the manifest, so they can run side by side. */
static bool write_scene_and_pages(const struct export_settings *settings, struct staged_files *staged, json_t *manifest,
                                  struct error *error)
{
    struct scene_export scene = {settings, staged, manifest, .written = false};
    struct async_task task = async_start(export_scene, &scene);
    bool written = pages_export(settings, staged, json_object_get(manifest, "lightmaps"), error);
    async_wait(&task);
    if (!scene.written)
        *error = scene.error;
    return written && scene.written;
}

static bool write_loader(const struct engine *engine, struct staged_files *staged, struct error *error)
{
    for (const struct script_module *module = engine->modules; module && module->name; module++)
        if (!staged_files_write(staged, module->name, module->text, strlen(module->text), error))
            return false;
    return !engine->script
           || staged_files_write(staged, engine->script_name, engine->script, strlen(engine->script), error);
}

static bool write_folder(const struct export_settings *settings, const struct export_options *options,
                         struct staged_files *staged, json_t *manifest, struct error *error)
{
    return prepare_folder(staged->folder, error) && write_scene_and_pages(settings, staged, manifest, error)
           && (!settings->baked->scene->probe_count
               || staged_files_write_json(staged, PROBES, probes_export(settings), 0, error))
           && (!settings->baked->job->probes.automatic || probe_volume_export(settings, staged, manifest, error))
           && surroundings_export(settings, staged, manifest, error)
           && (!options->groups || groups_export(settings, staged, manifest, error))
           && mixes_export(settings, options, staged, manifest, error)
           && (!settings->engine->is_godot || godot_files_export(settings, staged, SCENE, error))
           && write_loader(settings->engine, staged, error)
           && staged_files_write_json(staged, MANIFEST, json_incref(manifest), 2, error);
}

bool export_bake(const struct baked_scene *baked, const struct export_options *options, struct error *error)
{
    struct export_settings settings;
    if (!export_settings_resolve(baked, options, &settings, error))
        return false;
    struct staged_files staged = {baked, options->archive, .folder = settings.single ? NULL : options->output,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    json_t *manifest = manifest_create(&settings);
    int lock = settings.single ? -1 : lock_folder(options->output);
    bool written = settings.single ? write_scene(&settings, &staged, options->output, manifest, error)
                                   : write_folder(&settings, options, &staged, manifest, error);
    written = written && staged_files_commit(&staged, error);
    if (written && !settings.ready && !settings.keep_materials
        && (baked->job->material_count || !isnan(baked->job->override_albedo)))
        log_line("warning: " SCENE " keeps the scene's own materials; with a --target it gets those that were baked");
    json_decref(manifest);
    free(settings.viewpoints.items);
    staged_files_free(&staged);
    if (lock >= 0)
        close(lock);
    return written;
}
