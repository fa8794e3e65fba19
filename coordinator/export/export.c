#include "coordinator/export/export.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/file.h"
#include "coordinator/export/image.h"
#include "coordinator/export/lamps.h"
#include "coordinator/export/materials.h"
#include "coordinator/export/meshes.h"
#include "coordinator/export/pages.h"
#include "coordinator/export/probes.h"
#include "coordinator/export/prune.h"
#include "coordinator/export/restyle.h"
#include "coordinator/import/gltf.h"

#define SCENE "scene.glb"
#define MANIFEST "lightmaps.json"
#define PROBES "probes.json"

/* The names of all that any export writes in its folder. */
#define EXPORTED_NAMES "@(" SCENE "|" PROBES "|[lL]ightmaps.*|*_[0-9][0-9][0-9][0-9].*)"

static json_t *manifest_create(const struct recipe *recipe)
{
    json_t *rgbm =
        recipe->encoding == ENCODING_RGBM ? json_pack("{sf sf}", "range", RGBM_RANGE, "gamma", RGBM_GAMMA) : NULL;
    return json_pack("{ss ss ss sf ss so* ss* s[] s[] s[]}", "scene", SCENE, "target", recipe->engine->name, "texel",
                     recipe->engine->over_pi ? "irradiance/pi" : "irradiance", "exposure", recipe->exposure, "encoding",
                     encoding_name(recipe->encoding), "rgbm", rgbm, "probes",
                     recipe->bake->scene->probe_count ? PROBES : NULL, "lightmaps", "instances", "lights");
}

static bool rewrite_scene(const struct recipe *recipe, struct document *output, json_t *manifest, struct error *error)
{
    const struct document *input = recipe->bake->document;
    output->path = text_format("%s", input->path);
    output->root = json_deep_copy(input->root);
    if (input->binary.size)
        document_append_view(output, input->binary.data, input->binary.size); /* at 0, where its views expect it */
    if (!meshes_export(recipe, output, json_object_get(manifest, "instances"), error))
        return false;
    if (recipe->ready)
        restyle(recipe, output);
    basis_drop_fallbacks(output); /* after restyling, which may read them */
    json_t *embedded = recipe->single ? pages_embed(recipe, output) : NULL;
    materials_export(recipe, output->root, embedded);
    json_decref(embedded);
    lamps_export(recipe, output, json_object_get(manifest, "lights"));
    return true;
}

static bool write_scene(const struct recipe *recipe, struct outbox *outbox, const char *name, json_t *manifest,
                        struct error *error)
{
    struct document output = {0}, pruned = {0};
    struct bytes glb = {0};
    bool written = rewrite_scene(recipe, &output, manifest, error);
    if (written)
        document_prune(&output, &pruned);
    document_free(&output);
    written = written && document_to_glb(&pruned, &glb, error) && outbox_write(outbox, name, glb.data, glb.size, error);
    document_free(&pruned);
    free(glb.data);
    return written;
}

/* Takes the reference. Nine digits give a float back exactly. */
static bool write_json(struct outbox *outbox, const char *name, json_t *value, size_t indent, struct error *error)
{
    char *text = json_dumps(value, JSON_INDENT(indent) | JSON_REAL_PRECISION(9)), *line = text_format("%s\n", text);
    bool written = outbox_write(outbox, name, line, strlen(line), error);
    free(line);
    free(text);
    json_decref(value);
    return written;
}

/* Clears up after any export that was killed, and checks that a scene in the folder is an export's. The paths that an
 * archive remembers cannot tell: they no longer lead to its scene once their folder has been moved. */
static bool prepare_folder(const char *folder, struct error *error)
{
    char *scene = text_format("%s/" SCENE, folder), *manifest = text_format("%s/" MANIFEST, folder);
    char *any_file = text_format("%s/" EXPORTED_NAMES, folder);
    bool was_cut_short = file_remove_drafts(manifest, false);
    file_remove_drafts(any_file, true);
    bool ours = was_cut_short || access(scene, F_OK) != 0 || access(manifest, F_OK) == 0
                || fail(error, "%s: is not from an earlier export, and may be an input; give another -o", scene);
    free(any_file);
    free(manifest);
    free(scene);
    return ours;
}

/* Makes two exports to one folder take turns, where the file system has locks. Closing the descriptor ends the turn. */
static int lock_folder(const char *folder)
{
    int descriptor = folder_make(folder, &(struct error){0}) ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (descriptor >= 0)
        flock(descriptor, LOCK_EX);
    return descriptor;
}

static bool write_folder(const struct recipe *recipe, struct outbox *outbox, json_t *manifest, struct error *error)
{
    const struct engine *engine = recipe->engine;
    return prepare_folder(outbox->folder, error) && write_scene(recipe, outbox, SCENE, manifest, error)
           && pages_export(recipe, outbox, json_object_get(manifest, "lightmaps"), error)
           && (!recipe->bake->scene->probe_count || write_json(outbox, PROBES, probes_export(recipe), 0, error))
           && (!engine->script
               || outbox_write(outbox, engine->script_name, engine->script, strlen(engine->script), error))
           && write_json(outbox, MANIFEST, json_incref(manifest), 2, error);
}

bool export_bake(const struct baked_scene *bake, const struct export_options *options, struct error *error)
{
    struct recipe recipe;
    if (!recipe_make(bake, options, &recipe, error))
        return false;
    struct outbox outbox = {bake, options->archive, .folder = recipe.single ? NULL : options->output};
    json_t *manifest = manifest_create(&recipe);
    int lock = recipe.single ? -1 : lock_folder(options->output);
    bool written = recipe.single ? write_scene(&recipe, &outbox, options->output, manifest, error)
                                 : write_folder(&recipe, &outbox, manifest, error);
    written = written && outbox_send(&outbox, error);
    if (written && !recipe.ready && !recipe.keep_materials
        && (bake->job->material_count || !isnan(bake->job->override_albedo)))
        log_line("warning: " SCENE " keeps the scene's own materials; with a --target it gets those that were baked");
    json_decref(manifest);
    outbox_free(&outbox);
    if (lock >= 0)
        close(lock);
    return written;
}
