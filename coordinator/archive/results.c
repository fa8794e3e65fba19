/* The file gives each texel's place, since a later release may find other texels or number them otherwise. */
#include <string.h>

#include "coordinator/archive/parts.h"

static const struct row count_row = {.cell = CELL_U32}, flag_row = {.cell = CELL_U8}, point_row = {CELL_F32, {3}},
                        harmonics_row = {CELL_F32, {PROBE_TERMS, 3}};

#define PLACE(name, member, cell) FIELD(struct texel_place, name, member, cell)
static const struct field place_fields[] = {
    PLACE("page", page, CELL_U32), PLACE("x", x, CELL_U16), PLACE("y", y, CELL_U16), {0}};
static const struct table place_table = {"/texels", sizeof(struct texel_place), place_fields};

#define FOOTING(name, member, cell) FIELD(struct footing, name, member, cell)
static const struct field footing_fields[] = {
    FOOTING("sites", sites, CELL_U16),
    FOOTING("lift", lift, CELL_U8),
    FOOTING("flags", flags, CELL_U8),
    {0},
};
static const struct table footing_table = {"/texels", sizeof(struct footing), footing_fields};

static const struct field pilot_fields[] = {FIELD(struct progress, "bright_path", bright_path, CELL_F32), {0}};

bool sums_have_tail(const struct sums *sums)
{
    for (uint32_t i = 0; i < sums->count; i++)
        if (sums->samples[i] != whole_samples(sums->samples[i]))
            return true;
    return false;
}

static struct row terms_row(const struct sums *sums)
{
    return (struct row){CELL_F32, {sums->term_count, 4}};
}

static void write_sums(struct store *store, const struct sums *sums)
{
    store_write(store, "samples", count_row, sums->count, sums->samples);
    store_write(store, "whole", terms_row(sums), sums->count, sums->whole);
    if (sums_have_tail(sums))
        store_write(store, "tail", terms_row(sums), sums->count, sums->tail);
}

static void write_probes(struct store *store, const struct archive_contents *contents, const struct sums *sums)
{
    const double *origin = contents->imported.model->origin;
    vec3 *positions = allocate(sums->count, sizeof *positions);
    vec3 *harmonics = allocate(sums->count, PROBE_TERMS * sizeof *harmonics);
    for (uint32_t i = 0; i < sums->count; i++) {
        vec3 at = contents->imported.scene->probes[i];
        positions[i] = (vec3){origin[0] + at.x, origin[1] + at.y, origin[2] + at.z};
        for (uint32_t term = 0; term < PROBE_TERMS; term++)
            harmonics[(size_t)i * PROBE_TERMS + term] = xyz(sums_mean(sums, i, term));
    }
    store_enter(store, "/probes");
    store_write(store, "positions", point_row, sums->count, positions);
    store_write(store, "valid", flag_row, sums->count, contents->survey->valid_probes);
    store_write(store, "sh", harmonics_row, sums->count, harmonics);
    write_sums(store, sums);
    free(harmonics);
    free(positions);
}

void results_write(struct store *store, const struct archive_contents *contents, const struct progress *progress)
{
    table_write(store, &place_table, contents->unwrapped->places, progress->texels.count);
    table_write(store, &footing_table, contents->survey->footings, progress->texels.count);
    write_sums(store, &progress->texels);
    write_probes(store, contents, &progress->probes);
    store_enter(store, "/pilot");
    store_write_record(store, pilot_fields, progress);
    guide_write(store, contents->guide);
}

static void read_sums(struct store *store, struct sums *sums, uint32_t count, uint32_t term_count)
{
    *sums = (struct sums){.count = count, .term_count = term_count};
    sums->samples = store_read(store, "samples", count_row, count);
    sums->whole = store_read(store, "whole", terms_row(sums), count);
    if (!store_sound(store))
        return;
    if (sums_have_tail(sums))
        sums->tail = store_read(store, "tail", terms_row(sums), count);
    for (uint32_t i = 0; i < count; i++)
        if (sums->samples[i] > MOST_SAMPLES)
            store_reject(store, "samples", "is out of range");
    floats_tame(sums->whole, (size_t)count * term_count * 4);
    floats_tame(sums->tail, (size_t)count * term_count * 4);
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

/* Frees the rows, which may be NULL. A texel that the file lacks gets zeros. With no sources the rows stay as they are.
 */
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
static uint32_t *read_places(struct store *store, const struct unwrapped_scene *unwrapped, size_t *count)
{
    struct texel_place *places = table_read(store, &place_table, count);
    if (*count >= NONE)
        store_reject(store, "x", "has the wrong length");
    bool differ =
        store_sound(store)
        && (*count != unwrapped->layout.texel_count || memcmp(places, unwrapped->places, *count * sizeof *places) != 0);
    uint32_t *sources = differ ? match_places(unwrapped, places, *count) : NULL;
    free(places);
    return sources;
}

void archive_read_texel_survey(struct archive *archive, const struct unwrapped_scene *unwrapped, struct survey *survey)
{
    size_t count, footing_count;
    uint32_t *sources = read_places(archive->store, unwrapped, &count);
    survey->footings = table_read(archive->store, &footing_table, &footing_count);
    if (footing_count != count)
        store_reject(archive->store, "sites", "has the wrong length");
    else
        survey->footings = reordered(survey->footings, sizeof(struct footing), sources, unwrapped->layout.texel_count);
    free(sources);
}

void archive_read_texel_sums(struct archive *archive, const struct unwrapped_scene *unwrapped,
                             struct progress *progress)
{
    struct store *store = archive->store;
    struct sums *sums = &progress->texels;
    size_t count;
    uint32_t *sources = read_places(store, unwrapped, &count);
    read_sums(store, sums, count, texel_term_count(archive->summary.layers));
    sums->count = unwrapped->layout.texel_count;
    sums->samples = reordered(sums->samples, sizeof *sums->samples, sources, sums->count);
    sums->whole = reordered(sums->whole, row_size(terms_row(sums)), sources, sums->count);
    sums->tail = reordered(sums->tail, row_size(terms_row(sums)), sources, sums->count);
    free(sources);

    store_enter(store, "/pilot");
    store_read_record(store, pilot_fields, progress);
    floats_tame(&progress->bright_path, 1);
}

void archive_read_probe_places(struct archive *archive, const double origin[3], struct scene *scene)
{
    struct store *store = archive->store;
    store_enter(store, "/probes");
    scene->probe_count = store_count(store, "positions");
    scene->probes = store_read(store, "positions", point_row, scene->probe_count);
    floats_tame(scene->probes, 3 * (size_t)scene->probe_count);
    for (uint32_t i = 0; scene->probes && i < scene->probe_count; i++) {
        vec3 at = scene->probes[i];
        scene->probes[i] = (vec3){at.x - origin[0], at.y - origin[1], at.z - origin[2]};
    }
}

void archive_read_probe_survey(struct archive *archive, uint32_t probe_count, struct survey *survey)
{
    store_enter(archive->store, "/probes");
    survey->valid_probes = store_read(archive->store, "valid", flag_row, probe_count);
}

void archive_read_totals_and_probes(struct archive *archive, uint32_t probe_count, struct progress *progress)
{
    progress->paths = archive->summary.paths;
    progress->rays = archive->summary.rays;
    progress->complete = archive->summary.complete;
    store_enter(archive->store, "/probes");
    read_sums(archive->store, &progress->probes, probe_count, PROBE_TERMS);
}
