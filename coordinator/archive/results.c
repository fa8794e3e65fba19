/* Writes and reads the survey and the sums. The file has each texel's place on its page, since a later release may
 * find other texels or number them differently. */
#include <assert.h>
#include <string.h>

#include "coordinator/archive/parts.h"

static const struct h5_row count_row = {.element = ELEMENT_U32}, flag_row = {.element = ELEMENT_U8},
                           point_row = {ELEMENT_F32, {3}}, harmonics_row = {ELEMENT_F32, {PROBE_TERMS, 3}};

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

static void write_sums(struct h5_file *h5, const struct sums *sums)
{
    h5_write(h5, "samples", count_row, sums->count, sums->samples);
    h5_write(h5, "whole", terms_row(sums), sums->count, sums->whole);
    if (sums_have_tail(sums))
        h5_write(h5, "tail", terms_row(sums), sums->count, sums->tail);
}

static void write_probes(struct h5_file *h5, const struct archive_contents *contents, const struct sums *sums)
{
    assert(sums->count == contents->imported.scene->probe_count);
    const double *origin = contents->imported.model->origin;
    vec3 *positions = allocate(sums->count, sizeof *positions);
    vec3 *harmonics = allocate(sums->count, PROBE_TERMS * sizeof *harmonics);
    for (uint32_t i = 0; i < sums->count; i++) {
        vec3 at = contents->imported.scene->probes[i];
        positions[i] = (vec3){origin[0] + at.x, origin[1] + at.y, origin[2] + at.z};
        for (uint32_t term = 0; term < PROBE_TERMS; term++)
            harmonics[(size_t)i * PROBE_TERMS + term] = xyz(sums_mean(sums, i, term));
    }
    h5_enter_group(h5, "/probes");
    h5_write(h5, "positions", point_row, sums->count, positions);
    h5_write(h5, "valid", flag_row, sums->count, contents->survey->valid_probes);
    h5_write(h5, "sh", harmonics_row, sums->count, harmonics);
    write_sums(h5, sums);
    free(harmonics);
    free(positions);
}

void survey_write(struct h5_file *h5, const struct archive_contents *contents)
{
    uint32_t count = contents->unwrapped->layout.texel_count;
    table_write(h5, &place_table, contents->unwrapped->places, count);
    table_write(h5, &validity_table, contents->survey->validities, count);
}

void progress_write(struct h5_file *h5, const struct archive_contents *contents, const struct progress *progress)
{
    assert(progress->texels.count == contents->unwrapped->layout.texel_count);
    h5_enter_group(h5, "/texels");
    write_sums(h5, &progress->texels);
    write_probes(h5, contents, &progress->probes);
    if (progress->texels.cached)
        light_cache_write(h5, &progress->cache);
    h5_enter_group(h5, "/pilot");
    h5_write_record(h5, calibration_fields, progress);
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
static uint32_t *read_places(struct h5_file *h5, const struct unwrapped_scene *unwrapped, size_t *count)
{
    struct texel_place *places = table_read(h5, &place_table, count);
    if (*count >= NONE)
        h5_fail_damaged(h5, "x", "has the wrong length");
    bool differ =
        h5_is_ok(h5)
        && (*count != unwrapped->layout.texel_count || memcmp(places, unwrapped->places, *count * sizeof *places) != 0);
    uint32_t *sources = differ ? match_places(unwrapped, places, *count) : NULL;
    free(places);
    return sources;
}

void archive_read_texel_survey(struct archive *archive, const struct unwrapped_scene *unwrapped, struct survey *survey)
{
    size_t count, validity_count;
    uint32_t *sources = read_places(archive->h5, unwrapped, &count);
    survey->validities = table_read(archive->h5, &validity_table, &validity_count);
    if (validity_count != count)
        h5_fail_damaged(archive->h5, "sites", "has the wrong length");
    else
        survey->validities =
            reordered(survey->validities, sizeof(struct texel_validity), sources, unwrapped->layout.texel_count);
    free(sources);
}

void archive_read_texel_sums(struct archive *archive, const struct unwrapped_scene *unwrapped,
                             struct progress *progress)
{
    struct h5_file *h5 = archive->h5;
    struct sums *sums = &progress->texels;
    size_t count;
    uint32_t *sources = read_places(h5, unwrapped, &count);
    read_sums(h5, sums, count, texel_term_count(archive->summary.layers));
    sums->count = unwrapped->layout.texel_count;
    sums->cached = archive->summary.identity.cached;
    sums->samples = reordered(sums->samples, sizeof *sums->samples, sources, sums->count);
    sums->whole = reordered(sums->whole, h5_row_size(terms_row(sums)), sources, sums->count);
    sums->tail = reordered(sums->tail, h5_row_size(terms_row(sums)), sources, sums->count);
    free(sources);

    h5_enter_group(h5, "/pilot");
    h5_read_record(h5, calibration_fields, progress);
    zero_non_finite(&progress->bright_path, 1);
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

void archive_read_totals_and_probes(struct archive *archive, uint32_t probe_count, struct progress *progress)
{
    progress->paths = archive->summary.paths;
    progress->rays = archive->summary.rays;
    progress->complete = archive->summary.complete;
    h5_enter_group(archive->h5, "/probes");
    read_sums(archive->h5, &progress->probes, probe_count, PROBE_TERMS);
    progress->probes.of_probes = true;
    progress->probes.cached = archive->summary.identity.cached;
}
