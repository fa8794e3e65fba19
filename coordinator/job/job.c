#include "coordinator/job/job.h"

#include <string.h>

#include "common/file.h"
#include "coordinator/job/blend_file.h"
#include "coordinator/job/formats.h"
#include "coordinator/job/light_groups.h"
#include "coordinator/job/schema.h"

enum { LARGEST_JOB_FILE = 64 << 20 };

static bool load_tree(const char *path, json_t **tree, struct source_lines *lines, struct error *error)
{
    if (format_is_blend(path))
        return blend_file_convert(path, tree, error);
    if (!format_check(path, error))
        return false;
    if (format_is_scene(path)) {
        const char *slash = strrchr(path, '/');
        *tree = json_pack("{ss}", "scene", slash ? slash + 1 : path);
        return *tree || fail(error, "%s: the file's name is not UTF-8; rename it", path);
    }
    struct bytes text = {0};
    bool loaded = file_read(path, LARGEST_JOB_FILE, &text, error) && tree_parse(path, text, tree, lines, error);
    free(text.data);
    return loaded;
}

static bool read_tree(struct key_reader *reader, const json_t *tree, struct job *job)
{
    *job = job_initial;
    job->path = text_format("%s", reader->source);
    bool read = keys_read(reader, job_keys, tree, job, &job->tree) && job_find_groups(job, reader->error);
    job->is_converted = format_is_blend(job->path);
    job->files = reader->files;
    job->file_count = reader->file_count;
    for (size_t i = 0; read && i < job->material_count; i++)
        patterns_add(&job->material_patterns, job->materials[i].match);
    if (!read)
        job_free(job);
    return read;
}

bool job_load(const char *path, const char *const *overrides, size_t override_count, struct job *job,
              struct error *error)
{
    struct key_reader reader = {.source = path, .error = error};
    json_t *tree = NULL;
    bool loaded = load_tree(path, &tree, &reader.lines, error);
    for (size_t i = 0; loaded && json_is_object(tree) && i < override_count; i++)
        loaded = tree_override(tree, overrides[i], &reader.lines, error);
    loaded = loaded && read_tree(&reader, tree, job);
    lines_free(&reader.lines);
    json_decref(tree);
    return loaded;
}

bool job_from_tree(json_t *tree, const char *path, struct job *job, struct error *error)
{
    return read_tree(&(struct key_reader){.source = path, .error = error}, tree, job);
}

void job_add_automatic_probes(struct job *job)
{
    json_object_set_new(job->tree, "probes", json_string("auto"));
    job->probes.automatic = true;
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->file_count; i++)
        free(job->files[i]);
    free(job->files);
    free(job->path);
    free(job->probes.points);
    free(job->views);
    free((void *)job->warnings);
    free(job->reflections);
    free(job->lights);
    free(job->objects);
    free(job->materials);
    free(job->environments);
    for (size_t i = 0; i < job->scenario_count; i++)
        free(job->scenarios[i].factors);
    free(job->scenarios);
    free(job->groups);
    patterns_free(&job->material_patterns);
    json_decref(job->tree);
    *job = (struct job){0};
}

void numbers_overlay(double *numbers, const double *given, size_t count)
{
    if (!isnan(*given))
        memcpy(numbers, given, count * sizeof *numbers);
}

void job_links_overlay(struct job_links *links, const struct job_links *given)
{
    if (job_selection_is_given(&given->receivers))
        links->receivers = given->receivers;
    if (job_selection_is_given(&given->blockers))
        links->blockers = given->blockers;
}
