#include "coordinator/pilot/pilot.h"

#include <assert.h>
#include <string.h>

#include "common/lighting/lighting.h"
#include "common/parallel.h"
#include "coordinator/pilot/aims.h"
#include "coordinator/pilot/cuts.h"
#include "kernels/guide.h"

enum { BINS = GUIDE_SIDE * GUIDE_SIDE, MOST_SLOTS = 1 << 17, FEWEST_PATHS = 1 << 14, MOST_PATHS = 1 << 19 };
enum { PATHS_A_TEXEL = 2, PATHS_A_CELL = 512, FEWEST_RAYS = 24, SWEEPS = 6 };

/* The share of a cell's rays that stay cosine-weighted, for the light that the pilot missed. */
static const double UNGUIDED_FRACTION = 0.25;

struct guide_fit {
    const struct pilot *pilot;
    struct guide_cell *cells;
    float *means, *last_means; /* of the radiance along a cell's continuation rays, after this sweep and the last */
};

/* Keys that share a slot vote for it, and the first to lead by FEWEST_RAYS gets a cell. */
static void assign_cells(struct pilot *pilot)
{
    const struct training_paths *training = &pilot->training;
    struct slot_vote {
        uint32_t key, rays;
    } *votes = allocate(pilot->slot_count, sizeof *votes);
    pilot->slots = allocate(pilot->slot_count, sizeof *pilot->slots);
    pilot->cell_count = 1;
    for (size_t path = 0; path < training->path_count; path++)
        for (const struct training_vertex *vertex = training->paths[path];
             vertex < training->paths[path] + RAYS_A_PATH && vertex->cell != NONE; vertex++) {
            struct slot_vote *vote = &votes[vertex->key % pilot->slot_count];
            if (vote->rays >= FEWEST_RAYS)
                continue;
            if (vote->rays && vote->key != vertex->key)
                vote->rays--;
            else
                *vote = (struct slot_vote){vertex->key, vote->rays + 1};
            if (vote->rays == FEWEST_RAYS && pilot->cell_count <= GUIDE_CELL_MASK)
                pilot->slots[vertex->key % pilot->slot_count] = (vertex->key & ~GUIDE_CELL_MASK) | pilot->cell_count++;
        }
    free(votes);
}

/* Gives each vertex the index of its record, so that the records are sorted by cell. */
static void sort_vertices_by_cell(struct pilot *pilot)
{
    const struct guide guide = {.slots = pilot->slots, .slot_count = pilot->slot_count};
    assert(pilot->cell_count <= GUIDE_CELL_MASK + 1);
    pilot->firsts = allocate(pilot->cell_count + 1, sizeof *pilot->firsts);
    for (size_t path = 0; path < pilot->training.path_count; path++) {
        struct training_vertex *vertices = pilot->training.paths[path];
        for (uint32_t point = 0; point <= RAYS_A_PATH && vertices[point].cell != NONE; point++) {
            vertices[point].cell = cell_of_key(&guide, vertices[point].key);
            if (point < RAYS_A_PATH)
                vertices[point].place = pilot->firsts[vertices[point].cell + 1]++;
        }
    }
    for (uint32_t cell = 0; cell < pilot->cell_count; cell++)
        pilot->firsts[cell + 1] += pilot->firsts[cell];
    pilot->records = allocate(pilot->firsts[pilot->cell_count], sizeof *pilot->records);
}

static const struct radiance_record *first_record(const struct guide_fit *fit, size_t cell)
{
    return fit->pilot->records + fit->pilot->firsts[cell];
}

static double radiance_of(const struct guide_fit *fit, const struct radiance_record *record)
{
    return record->found + (double)record->reflectance * fit->last_means[record->next_cell];
}

/* Propagates light by one more bounce, from cell to cell. That is far less noisy than following the pilot's own few
 * paths. */
static void propagate_radiance(void *context, size_t first, size_t end)
{
    const struct guide_fit *fit = context;
    for (size_t cell = first; cell < end; cell++) {
        const struct radiance_record *from = first_record(fit, cell), *to = first_record(fit, cell + 1);
        double sum = 0;
        for (const struct radiance_record *record = from; record < to; record++)
            sum += radiance_of(fit, record);
        fit->means[cell] = to > from ? (float)(sum / (double)(to - from)) : 0;
    }
}

/* Sums over some of a cell's rays, by direction. */
struct direction_histogram {
    double squares[BINS], counts[BINS];
};

/* The pdf that leaves the least variance is proportional to the root mean square radiance in each direction. It is
 * blurred, and mixed with plain cosine sampling, for what the pilot has missed. */
static void estimate_pdfs(const struct direction_histogram *histogram, float pdfs[BINS])
{
    double total = 0;
    for (int bin = 0; bin < BINS; bin++) {
        double squares = 0, count = 0;
        for (int row = bin / GUIDE_SIDE - 1; row <= bin / GUIDE_SIDE + 1; row++)
            for (int step = -1; step <= 1 && row >= 0 && row < GUIDE_SIDE; step++) {
                int near = row * GUIDE_SIDE + (bin + step + GUIDE_SIDE) % GUIDE_SIDE;
                double weight = (step ? 0.25f : 1) * (row != bin / GUIDE_SIDE ? 0.5f : 1);
                squares += weight * histogram->squares[near];
                count += weight * histogram->counts[near];
            }
        total += pdfs[bin] = count > 0 ? (float)sqrt(squares / count) : 0;
    }
    for (int bin = 0; bin < BINS; bin++)
        pdfs[bin] = total > 0 ? (float)(UNGUIDED_FRACTION + (1 - UNGUIDED_FRACTION) * BINS * pdfs[bin] / total) : 1;
}

static void write_tables(const struct direction_histogram *halves, struct guide_cell *cell)
{
    struct direction_histogram whole;
    float pdfs[BINS];
    for (int bin = 0; bin < BINS; bin++) {
        whole.squares[bin] = halves[0].squares[bin] + halves[1].squares[bin];
        whole.counts[bin] = halves[0].counts[bin] + halves[1].counts[bin];
    }
    estimate_pdfs(&whole, pdfs);
    memcpy(cell->column_cdfs, pdfs, sizeof pdfs);
    for (int row = 0; row < GUIDE_SIDE; row++)
        cell->row_cdf[row] = cdf_from_weights(cell->column_cdfs[row], GUIDE_SIDE);
    cdf_from_weights(cell->row_cdf, GUIDE_SIDE);
}

/* Cross-validation: the sum of squares that each half of the rays would have had, if guided by the other half. */
static double guided_squares(const struct direction_histogram *halves)
{
    double sum = 0;
    for (int half = 0; half < 2; half++) {
        float pdfs[BINS];
        estimate_pdfs(&halves[!half], pdfs);
        for (int bin = 0; bin < BINS; bin++)
            sum += halves[half].squares[bin] / pdfs[bin];
    }
    return sum;
}

/* The largest share of the mean square that guiding may leave, and still be worth its time. Next to sampling lamps and
 * emitters that time is small, and any gain repays it. */
static double worthwhile(const struct guide_fit *fit)
{
    return world_has(&fit->pilot->training.world, FEATURE_LAMPS | FEATURE_EMITTERS) ? 1 : 0.9;
}

static void fit_cells(void *context, size_t first, size_t end)
{
    const struct guide_fit *fit = context;
    for (size_t index = first; index < end; index++) {
        const struct radiance_record *from = first_record(fit, index), *to = first_record(fit, index + 1);
        struct direction_histogram halves[2] = {0};
        double squares = 0, light_squares = 0, count = fmax((double)(to - from), 1);
        for (const struct radiance_record *record = from; record < to; record++) {
            double radiance = radiance_of(fit, record);
            struct direction_histogram *half = &halves[hash(record - from) % 2];
            half->squares[record->bin] += radiance * radiance;
            half->counts[record->bin]++;
            squares += radiance * radiance;
            light_squares += (double)record->light * record->light;
        }
        struct guide_cell *cell = &fit->cells[index];
        double guided = guided_squares(halves);
        cell->guided = index && guided < worthwhile(fit) * squares;
        cell->continuation_rms = (float)sqrt((cell->guided ? guided : squares) / count);
        cell->light_rms = (float)sqrt(light_squares / count);
        cell->path_rms = hypotf(cell->continuation_rms, cell->light_rms);
        write_tables(halves, cell);
    }
}

/* Cell 0 becomes the mean of all cells. Russian roulette would never end a path from a cell that looks very dark, so a
 * cell's path_rms has a floor, and a black cell gets the mean. Returns false if there is no light at all. */
static bool fit_fallback_cell(struct guide *guide)
{
    double path_rms = 0, rms = 0;
    for (const struct guide_cell *cell = guide->cells; cell < guide->cells + guide->cell_count; cell++)
        path_rms += cell->path_rms, rms += cell->continuation_rms;
    struct guide_cell *whole = guide->cells;
    whole->path_rms = (float)(path_rms / guide->cell_count);
    whole->continuation_rms = (float)(rms / guide->cell_count);
    for (struct guide_cell *cell = whole + 1; cell < whole + guide->cell_count; cell++)
        cell->path_rms = cell->path_rms > 0 ? greater(cell->path_rms, whole->path_rms * 0x1p-6f) : whole->path_rms;
    return isnormal(whole->path_rms * 0x1p-6f) && isfinite(whole->continuation_rms);
}

static void fit_guide(const struct pilot *pilot, struct guide *guide)
{
    guide->slots = duplicate(pilot->slots, guide->slot_count = pilot->slot_count, sizeof *pilot->slots);
    guide->cells = allocate(guide->cell_count = pilot->cell_count, sizeof *guide->cells);
    struct guide_fit fit = {pilot, .cells = guide->cells};
    fit.means = allocate(guide->cell_count, sizeof *fit.means);
    fit.last_means = allocate(guide->cell_count, sizeof *fit.last_means);
    for (int i = 0; i < SWEEPS; i++) {
        parallel_for(guide->cell_count, 256, propagate_radiance, &fit);
        memcpy(fit.last_means, fit.means, guide->cell_count * sizeof *fit.means);
    }
    parallel_for(guide->cell_count, 64, fit_cells, &fit);
    aims_learn(pilot, fit.means, guide);
    if (!fit_fallback_cell(guide))
        guide->cell_count = guide->slot_count = guide->aim_count = 0;
    free(fit.means);
    free(fit.last_means);
}

/* A bake may have many light groups, so their guides' tables are no larger than they need to be. */
static uint32_t slot_count_for(const struct start_surfaces *surfaces, size_t path_count)
{
    uint32_t count = MOST_SLOTS;
    while (surfaces->layout && count > path_count / 4)
        count /= 2;
    return count;
}

static bool prepare_training_paths(struct pilot *pilot, const struct start_surfaces *surfaces, size_t path_count,
                                   float scale, struct error *error)
{
    assert(!surfaces->layout || !pilot->key);
    uint64_t key = surfaces->layout ? 1 : training_paths_key(surfaces, path_count);
    if (key != pilot->key)
        pilot_free(pilot);
    training_paths_set_scene(&pilot->training, surfaces->scene);
    pilot->training.world.guide.scale = scale;
    if (key == pilot->key)
        return true;
    if (!training_paths_trace(&pilot->training, surfaces, path_count, error))
        return false;
    pilot->slot_count = slot_count_for(surfaces, path_count);
    assign_cells(pilot);
    sort_vertices_by_cell(pilot);
    pilot->key = key;
    return true;
}

bool pilot_is_worthwhile(const struct settings *settings, double texels)
{
    return settings->russian_roulette && settings->bounces && PATHS_A_TEXEL * texels >= FEWEST_PATHS;
}

static void learn(struct pilot *pilot, struct guide *guide)
{
    bool has_interior_nodes = lighting_has_interior_nodes(&pilot->training.world.lighting);
    struct light_record *light_records =
        has_interior_nodes ? allocate(pilot->firsts[pilot->cell_count], sizeof *light_records) : NULL;
    training_paths_shade(&pilot->training, pilot->firsts, pilot->records, light_records);
    fit_guide(pilot, guide);
    if (has_interior_nodes && guide->cell_count)
        cuts_learn(pilot, light_records, guide);
    free(light_records);
}

bool pilot_guide(struct pilot *pilot, const struct job *job, const struct start_surfaces *surfaces, struct guide *guide,
                 uint64_t *rays, struct error *error)
{
    assert(!guide->cell_count);
    double area = lightmapped_area(surfaces->model, surfaces->scene);
    double texels =
        job->texels_per_unit ? area * pow(job->texels_per_unit, 2) : job->max_pages * pow(job->lightmap_size, 2);
    struct start_share share = start_share_of(surfaces);
    /* The guide's paths start on lightmapped surfaces, so a bake of probes alone has no guide. */
    if (area * share.of_area == 0 || !pilot_is_worthwhile(&surfaces->scene->settings, texels))
        return true;
    size_t path_count = (size_t)fmax(fmin(PATHS_A_TEXEL * texels, MOST_PATHS) * share.of_samples, FEWEST_PATHS / 2.0);
    guide->scale = (float)sqrt((double)path_count / PATHS_A_CELL / (area * share.of_area));
    if (!prepare_training_paths(pilot, surfaces, path_count, guide->scale, error))
        return false;
    learn(pilot, guide);
    *rays += atomic_exchange(pilot->training.rays, 0);
    return true;
}

void pilot_free(struct pilot *pilot)
{
    training_paths_free(&pilot->training);
    free(pilot->slots);
    free(pilot->firsts);
    free(pilot->records);
    *pilot = (struct pilot){0};
}
