/* Writes and reads the survey and the sums. The file has each texel's place on its page, since a later release may
 * find other texels or number them differently. */
#include <assert.h>
#include <string.h>

#include "common/layout_subset.h"
#include "coordinator/archive/parts.h"
#include "coordinator/groups/mixing.h"
#include "coordinator/job/light_groups.h"

static const struct h5_row count_row = {.element = ELEMENT_U32}, flag_row = {.element = ELEMENT_U8},
                           drift_row = {.element = ELEMENT_F32}, point_row = {ELEMENT_F32, {3}},
                           harmonics_row = {ELEMENT_F32, {PROBE_TERMS, 3}};

#define PLACE(name, member, element) FIELD(struct texel_place, name, member, element)
static const struct h5_field place_fields[] = {
    PLACE("page", page, ELEMENT_U32), PLACE("x", x, ELEMENT_U16), PLACE("y", y, ELEMENT_U16), {0}};
static const struct h5_table place_table = {"/texels", sizeof(struct texel_place), place_fields};

#define VALIDITY(name, member, element) FIELD(struct texel_validity, name, member, element)
static const struct h5_field validity_fields[] = {
    VALIDITY("sites", sites, ELEMENT_U16),
    VALIDITY("lift", lift, ELEMENT_U8),
    VALIDITY("flags", flags, ELEMENT_U8),
    {0},
};
static const struct h5_table validity_table = {"/texels", sizeof(struct texel_validity), validity_fields};

static const struct h5_field calibration_fields[] = {FIELD(struct progress, "bright_path", bright_path, ELEMENT_F32),
                                                     {0}};

/* The root has the same attributes, which are their totals over the parts. */
#define TOTAL(name, member, element) FIELD(struct progress, name, member, element)
static const struct h5_field total_fields[] = {
    TOTAL("complete", complete, ELEMENT_U8),
    TOTAL("paths", paths, ELEMENT_U64),
    TOTAL("closest_rays", rays.closest, ELEMENT_U64),
    TOTAL("shadow_rays", rays.shadow, ELEMENT_U64),
    TOTAL("occluder_cache_hits", rays.cache_hits, ELEMENT_U64),
    {0},
};

bool sums_have_tail(const struct sums *sums)
{
    for (uint32_t i = 0; i < sums->count; i++)
        if (sums->samples[i] != whole_samples(sums->samples[i]))
            return true;
    return false;
}

static struct h5_row terms_row(const struct sums *sums)
{
    return (struct h5_row){ELEMENT_F32, {sums->term_count, 4}};
}

static void write_whole_sums(struct h5_file *h5, const struct sums *sums, struct h5_step step)
{
    h5_write_step(h5, "samples", count_row, sums->count, sums->samples, step);
    h5_write_step(h5, "whole", terms_row(sums), sums->count, sums->whole, step);
}

void final_texels_write(struct h5_file *h5, const struct sums *sums, struct h5_step step)
{
    h5_enter_group(h5, "/texels");
    write_whole_sums(h5, sums, step);
}

static void write_sums(struct h5_file *h5, const struct sums *sums, size_t done)
{
    write_whole_sums(h5, sums, (struct h5_step){done, sums->count});
    if (sums_have_tail(sums))
        h5_write(h5, "tail", terms_row(sums), sums->count, sums->tail);
}

static void write_harmonics(struct h5_file *h5, const struct job *job, uint32_t count, const struct progress *progress)
{
    vec3 factors[MAX_GROUPS];
    job_scenario_factors(job, 0, factors);
    vec3 *of_groups = group_harmonics(progress, job->group_count, count);
    vec3 *mixed = harmonics_mix(of_groups, factors, job->group_count, count);
    h5_write(h5, "sh", harmonics_row, count, mixed);
    for (size_t group = 0; job_has_mix(job) && group < job->group_count; group++) {
        h5_enter_group(h5, "/probes/groups");
        h5_write(h5, job->groups[group], harmonics_row, count, of_groups + group * count * PROBE_TERMS);
    }
    free(mixed);
    free(of_groups);
}

static void write_probes(struct h5_file *h5, const struct archive_contents *contents, const struct progress *progress)
{
    const double *origin = contents->imported.model->origin;
    uint32_t count = contents->imported.scene->probe_count;
    vec3 *positions = allocate(count, sizeof *positions);
    for (uint32_t i = 0; i < count; i++) {
        vec3 at = contents->imported.scene->probes[i];
        positions[i] = (vec3){origin[0] + at.x, origin[1] + at.y, origin[2] + at.z};
    }
    h5_enter_group(h5, "/probes");
    h5_write(h5, "positions", point_row, count, positions);
    h5_write(h5, "valid", flag_row, count, contents->survey->valid_probes);
    write_harmonics(h5, contents->imported.job, count, progress);
    free(positions);
}

void survey_write(struct h5_file *h5, const struct archive_contents *contents)
{
    uint32_t count = contents->unwrapped->layout.texel_count;
    table_write(h5, &place_table, contents->unwrapped->places, count);
    table_write(h5, &validity_table, contents->survey->validities, count);
}

static void write_part(struct h5_file *h5, const struct progress *progress, size_t texels_done)
{
    h5_enter_group(h5, "/texels");
    write_sums(h5, &progress->texels, texels_done);
    if (progress->drift)
        h5_write(h5, "drift", drift_row, progress->texels.count, progress->drift);
    h5_enter_group(h5, "/probes");
    write_sums(h5, &progress->probes, 0);
    if (progress->texels.cached)
        light_cache_write(h5, &progress->cache);
    h5_enter_group(h5, "/pilot");
    h5_write_record(h5, calibration_fields, progress);
}

void progress_write(struct h5_file *h5, const struct archive_contents *contents, const struct progress *progress,
                    size_t texels_done)
{
    write_probes(h5, contents, progress);
    for (size_t part = 0; part < contents->parts->count; part++) {
        assert(progress[part].texels.count == contents->parts->items[part].layout->texel_count);
        enter_part(h5, contents->imported.job, part);
        if (bake_parts_are_groups(contents->parts))
            h5_write_record(h5, total_fields, &progress[part]);
        write_part(h5, &progress[part], texels_done);
    }
    leave_part(h5);
}

static void read_sums(struct h5_file *h5, struct sums *sums, uint32_t count, uint32_t term_count)
{
    *sums = (struct sums){.count = count, .term_count = term_count};
    sums->samples = h5_read(h5, "samples", count_row, count);
    sums->whole = h5_read(h5, "whole", terms_row(sums), count);
    if (!h5_is_ok(h5))
        return;
    if (sums_have_tail(sums))
        sums->tail = h5_read(h5, "tail", terms_row(sums), count);
    for (uint32_t i = 0; i < count; i++)
        if (sums->samples[i] > MAX_SAMPLES)
            h5_fail_damaged(h5, "samples", "is out of range");
    zero_non_finite(sums->whole, (size_t)count * term_count * 4);
    zero_non_finite(sums->tail, (size_t)count * term_count * 4);
}

struct stored_texel {
    struct texel_place place; /* first, so that a place can be looked for among these */
    uint32_t index;
};

static int compare_places(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct texel_place));
}

/* For each of the layout's texels, the stored one that has its place, or NONE. */
static uint32_t *match_places(const struct unwrapped_scene *unwrapped, const struct texel_place *places, size_t count)
{
    struct stored_texel *stored = allocate(count, sizeof *stored);
    for (size_t i = 0; i < count; i++)
        stored[i] = (struct stored_texel){places[i], i};
    qsort(stored, count, sizeof *stored, compare_places);
    uint32_t *sources = allocate(unwrapped->layout.texel_count, sizeof *sources);
    for (uint32_t i = 0; i < unwrapped->layout.texel_count; i++) {
        const struct stored_texel *found =
            bsearch(&unwrapped->places[i], stored, count, sizeof *stored, compare_places);
        sources[i] = found ? found->index : NONE;
    }
    free(stored);
    return sources;
}

/* Returns the rows in the layout's order and frees the old ones, which may be NULL. A texel that the file lacks gets
 * zeros. If `sources` is NULL, the rows are returned unchanged. */
static void *reordered(void *rows, size_t size, const uint32_t *sources, size_t count)
{
    if (!sources)
        return rows;
    char *ordered = rows ? allocate(count, size) : NULL;
    for (size_t i = 0; rows && i < count; i++)
        if (sources[i] != NONE)
            memcpy(ordered + i * size, (char *)rows + sources[i] * size, size);
    free(rows);
    return ordered;
}

/* Returns what match_places does, or NULL if the file has the layout's texels in their order. Sets how many it has. */
static uint32_t *read_places(struct archive *archive, const struct unwrapped_scene *unwrapped, size_t *count)
{
    struct h5_file *h5 = archive->h5;
    *count = unwrapped->layout.texel_count;
    if (archive->same_places == unwrapped->places)
        return NULL;
    struct texel_place *places = table_read(h5, &place_table, count);
    if (*count >= NONE)
        h5_fail_damaged(h5, "x", "has the wrong length");
    bool differ =
        h5_is_ok(h5)
        && (*count != unwrapped->layout.texel_count || memcmp(places, unwrapped->places, *count * sizeof *places) != 0);
    uint32_t *sources = differ ? match_places(unwrapped, places, *count) : NULL;
    archive->same_places = h5_is_ok(h5) && !differ ? unwrapped->places : NULL;
    free(places);
    return sources;
}

void archive_read_texel_survey(struct archive *archive, const struct unwrapped_scene *unwrapped, struct survey *survey)
{
    size_t count, validity_count;
    uint32_t *sources = read_places(archive, unwrapped, &count);
    survey->validities = table_read(archive->h5, &validity_table, &validity_count);
    if (validity_count != count)
        h5_fail_damaged(archive->h5, "sites", "has the wrong length");
    else
        survey->validities =
            reordered(survey->validities, sizeof(struct texel_validity), sources, unwrapped->layout.texel_count);
    free(sources);
}

/* Does for a light group what read_places does. */
static uint32_t *read_group_places(struct h5_file *h5, const struct layout *layout, size_t *count)
{
    struct layout stored = reach_read_tiles(h5);
    uint32_t *sources = h5_is_ok(h5) ? layout_match_texels(layout, &stored) : NULL;
    *count = stored.texel_count;
    layout_subset_free(&stored);
    return sources;
}

/* `sources` and `count` are from read_places. */
static void read_texel_sums(struct h5_file *h5, const struct bake_part *part, const uint32_t *sources, size_t count,
                            struct progress *progress)
{
    struct sums *sums = &progress->texels;
    h5_enter_group(h5, "/texels");
    read_sums(h5, sums, count, texel_term_count(part->scene->settings.layers));
    progress->drift = h5_has(h5, "drift") ? h5_read(h5, "drift", drift_row, count) : NULL;
    zero_non_finite(progress->drift, count);
    sums->count = part->layout->texel_count;
    sums->samples = reordered(sums->samples, sizeof *sums->samples, sources, sums->count);
    sums->whole = reordered(sums->whole, h5_row_size(terms_row(sums)), sources, sums->count);
    sums->tail = reordered(sums->tail, h5_row_size(terms_row(sums)), sources, sums->count);
    progress->drift = reordered(progress->drift, sizeof *progress->drift, sources, sums->count);
    h5_enter_group(h5, "/pilot");
    h5_read_record(h5, calibration_fields, progress);
    zero_non_finite(&progress->bright_path, 1);
}

void archive_read_texel_sums(struct archive *archive, const struct job *job, const struct unwrapped_scene *unwrapped,
                             const struct bake_parts *parts, struct progress *progress)
{
    struct h5_file *h5 = archive->h5;
    for (size_t index = 0; index < parts->count && h5_is_ok(h5); index++) {
        const struct bake_part *part = &parts->items[index];
        size_t count;
        uint32_t *sources = part->halvings ? NULL : read_places(archive, unwrapped, &count);
        enter_part(h5, job, index);
        sources = part->halvings ? read_group_places(h5, part->layout, &count) : sources;
        read_texel_sums(h5, part, sources, count, &progress[index]);
        free(sources);
        if (progress[index].probes.count != part->scene->probe_count)
            h5_fail_damaged(h5, "", "is of a part with other probes");
        if ((progress[index].texels.cached = progress[index].probes.cached))
            light_cache_read(h5, part->layout, &progress[index].cache);
        leave_part(h5);
    }
}

void archive_read_probe_places(struct archive *archive, const double origin[3], struct scene *scene)
{
    struct h5_file *h5 = archive->h5;
    h5_enter_group(h5, "/probes");
    scene->probe_count = h5_count(h5, "positions");
    scene->probes = h5_read(h5, "positions", point_row, scene->probe_count);
    zero_non_finite(scene->probes, 3 * (size_t)scene->probe_count);
    for (uint32_t i = 0; scene->probes && i < scene->probe_count; i++) {
        vec3 at = scene->probes[i];
        scene->probes[i] = (vec3){at.x - origin[0], at.y - origin[1], at.z - origin[2]};
    }
}

void archive_read_probe_survey(struct archive *archive, uint32_t probe_count, struct survey *survey)
{
    h5_enter_group(archive->h5, "/probes");
    survey->valid_probes = h5_read(archive->h5, "valid", flag_row, probe_count);
}

/* A part that has no light has no probes. */
void archive_read_totals_and_probes(struct archive *archive, const struct job *job, uint32_t probe_count,
                                    struct progress *progress)
{
    struct h5_file *h5 = archive->h5;
    for (size_t part = 0; part < bake_part_count(job); part++, progress++) {
        enter_part(h5, job, part);
        h5_read_record(h5, total_fields, progress);
        progress->complete = *(const uint8_t *)&progress->complete != 0;
        h5_enter_group(h5, "/probes");
        read_sums(h5, &progress->probes, job->group_count > 1 && !h5_count(h5, "samples") ? 0 : probe_count,
                  PROBE_TERMS);
        progress->probes.of_probes = true;
        progress->probes.cached = archive->summary.identity.cached && part < job->group_count;
    }
    leave_part(h5);
}
