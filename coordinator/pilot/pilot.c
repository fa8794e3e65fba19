#include "coordinator/pilot/pilot.h"

#include <string.h>

#include "common/parallel.h"
#include "coordinator/pilot/cuts.h"
#include "kernels/guide.h"

enum { BINS = GUIDE_SIDE * GUIDE_SIDE, SLOT_COUNT = 1 << 17, FEWEST_PATHS = 1 << 14, MOST_PATHS = 1 << 19 };
enum { PATHS_A_CELL = 512, FEWEST_RAYS = 24, SWEEPS = 6 };

/* The share of the rays that stay unsteered. */
static const double UNSTEERED = 0.25;

struct study {
    const struct pilot *pilot;
    struct guide_cell *cells;
    float *means, *last_means; /* of the radiance along a cell's own rays, after this sweep and the last */
};

/* The key that first has enough rays gets its slot. */
static void assign_cells(struct pilot *pilot)
{
    const struct routes *routes = &pilot->routes;
    struct claim {
        uint32_t key, rays;
    } *claims = allocate(SLOT_COUNT, sizeof *claims);
    pilot->slots = allocate(SLOT_COUNT, sizeof *pilot->slots);
    pilot->cell_count = 1;
    for (size_t path = 0; path < routes->path_count; path++)
        for (const struct visit *visit = routes->paths[path];
             visit < routes->paths[path] + RAYS_A_PATH && visit->cell != NONE; visit++) {
            struct claim *claim = &claims[visit->key % SLOT_COUNT];
            if (claim->rays >= FEWEST_RAYS)
                continue;
            if (claim->rays && claim->key != visit->key)
                claim->rays--;
            else
                *claim = (struct claim){visit->key, claim->rays + 1};
            if (claim->rays == FEWEST_RAYS && pilot->cell_count <= GUIDE_CELL_MASK)
                pilot->slots[visit->key % SLOT_COUNT] = (visit->key & ~GUIDE_CELL_MASK) | pilot->cell_count++;
        }
    free(claims);
}

/* Gives each ray its place, so that the sightings lie cell by cell. */
static void sort_visits(struct pilot *pilot)
{
    const struct guide guide = {.slots = pilot->slots, .slot_count = SLOT_COUNT};
    pilot->firsts = allocate(pilot->cell_count + 1, sizeof *pilot->firsts);
    for (size_t path = 0; path < pilot->routes.path_count; path++) {
        struct visit *visits = pilot->routes.paths[path];
        for (uint32_t point = 0; point <= RAYS_A_PATH && visits[point].cell != NONE; point++) {
            visits[point].cell = cell_of_key(&guide, visits[point].key);
            if (point < RAYS_A_PATH)
                visits[point].place = pilot->firsts[visits[point].cell + 1]++;
        }
    }
    for (uint32_t cell = 0; cell < pilot->cell_count; cell++)
        pilot->firsts[cell + 1] += pilot->firsts[cell];
    pilot->sightings = allocate(pilot->firsts[pilot->cell_count], sizeof *pilot->sightings);
}

static const struct sighting *first_sighting(const struct study *study, size_t cell)
{
    return study->pilot->sightings + study->pilot->firsts[cell];
}

static double radiance_of(const struct study *study, const struct sighting *sighting)
{
    return sighting->found + (double)sighting->reflectance * study->last_means[sighting->next_cell];
}

/* Passes light one bounce further, from cell to cell: far less noisy than following the pilot's own few paths. */
static void sweep(void *context, size_t first, size_t end)
{
    const struct study *study = context;
    for (size_t cell = first; cell < end; cell++) {
        const struct sighting *from = first_sighting(study, cell), *to = first_sighting(study, cell + 1);
        double sum = 0;
        for (const struct sighting *sighting = from; sighting < to; sighting++)
            sum += radiance_of(study, sighting);
        study->means[cell] = to > from ? (float)(sum / (double)(to - from)) : 0;
    }
}

/* Sums over some of a cell's rays, by direction. */
struct histogram {
    double squares[BINS], counts[BINS];
};

/* The root mean square radiance in each direction, which is the density that leaves the least variance. It is blurred,
 * and mixed with the cosine's own, for what the pilot has missed. */
static void find_densities(const struct histogram *histogram, float densities[BINS])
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
        total += densities[bin] = count > 0 ? (float)sqrt(squares / count) : 0;
    }
    for (int bin = 0; bin < BINS; bin++)
        densities[bin] = total > 0 ? (float)(UNSTEERED + (1 - UNSTEERED) * BINS * densities[bin] / total) : 1;
}

static void write_tables(const struct histogram *halves, struct guide_cell *cell)
{
    struct histogram whole;
    float densities[BINS];
    for (int bin = 0; bin < BINS; bin++) {
        whole.squares[bin] = halves[0].squares[bin] + halves[1].squares[bin];
        whole.counts[bin] = halves[0].counts[bin] + halves[1].counts[bin];
    }
    find_densities(&whole, densities);
    memcpy(cell->column_cdfs, densities, sizeof densities);
    for (int row = 0; row < GUIDE_SIDE; row++)
        cell->row_cdf[row] = cdf_from_weights(cell->column_cdfs[row], GUIDE_SIDE);
    cdf_from_weights(cell->row_cdf, GUIDE_SIDE);
}

/* The sum of squares that each half of the rays would have had, steered by what the other half saw. */
static double steered_squares(const struct histogram *halves)
{
    double sum = 0;
    for (int half = 0; half < 2; half++) {
        float densities[BINS];
        find_densities(&halves[!half], densities);
        for (int bin = 0; bin < BINS; bin++)
            sum += halves[half].squares[bin] / densities[bin];
    }
    return sum;
}

/* The most of the mean square that steering may leave, to be worth its time. Beside sampling lamps and emitters that
 * time is little, and any gain repays it. */
static double worthwhile(const struct study *study)
{
    return world_has(&study->pilot->routes.world, FEATURE_LAMPS | FEATURE_EMITTERS) ? 1 : 0.9;
}

static void learn(void *context, size_t first, size_t end)
{
    const struct study *study = context;
    for (size_t index = first; index < end; index++) {
        const struct sighting *from = first_sighting(study, index), *to = first_sighting(study, index + 1);
        struct histogram halves[2] = {0};
        double squares = 0, light_squares = 0, count = fmax((double)(to - from), 1);
        for (const struct sighting *sighting = from; sighting < to; sighting++) {
            double radiance = radiance_of(study, sighting);
            struct histogram *half = &halves[hash(sighting - from) % 2];
            half->squares[sighting->bin] += radiance * radiance;
            half->counts[sighting->bin]++;
            squares += radiance * radiance;
            light_squares += (double)sighting->light * sighting->light;
        }
        struct guide_cell *cell = &study->cells[index];
        double steered = steered_squares(halves);
        cell->guided = index && steered < worthwhile(study) * squares;
        cell->continuation_rms = (float)sqrt((cell->guided ? steered : squares) / count);
        cell->light_rms = (float)sqrt(light_squares / count);
        cell->path_rms = hypotf(cell->continuation_rms, cell->light_rms);
        write_tables(halves, cell);
    }
}

/* Cell 0 becomes the mean of them all. A path from a cell that looks very dark would never be ended, so its unit has
 * a floor; one that looks black gets the mean. False if there is no light at all. */
static bool settle_whole(struct guide *guide)
{
    double path_rms = 0, worth = 0;
    for (const struct guide_cell *cell = guide->cells; cell < guide->cells + guide->cell_count; cell++)
        path_rms += cell->path_rms, worth += cell->continuation_rms;
    struct guide_cell *whole = guide->cells;
    whole->path_rms = (float)(path_rms / guide->cell_count);
    whole->continuation_rms = (float)(worth / guide->cell_count);
    for (struct guide_cell *cell = whole + 1; cell < whole + guide->cell_count; cell++)
        cell->path_rms = cell->path_rms > 0 ? greater(cell->path_rms, whole->path_rms * 0x1p-6f) : whole->path_rms;
    return isnormal(whole->path_rms * 0x1p-6f) && isfinite(whole->continuation_rms);
}

static void study_sightings(const struct pilot *pilot, struct guide *guide)
{
    guide->slots = duplicate(pilot->slots, guide->slot_count = SLOT_COUNT, sizeof *pilot->slots);
    guide->cells = allocate(guide->cell_count = pilot->cell_count, sizeof *guide->cells);
    struct study study = {pilot, .cells = guide->cells};
    study.means = allocate(guide->cell_count, sizeof *study.means);
    study.last_means = allocate(guide->cell_count, sizeof *study.last_means);
    for (int i = 0; i < SWEEPS; i++) {
        parallel_for(guide->cell_count, 256, sweep, &study);
        memcpy(study.last_means, study.means, guide->cell_count * sizeof *study.means);
    }
    parallel_for(guide->cell_count, 64, learn, &study);
    if (!settle_whole(guide))
        guide->cell_count = guide->slot_count = 0;
    free(study.means);
    free(study.last_means);
}

static bool find_routes(struct pilot *pilot, const struct model *model, const struct scene *scene, size_t path_count,
                        float scale, struct error *error)
{
    uint64_t key = routes_key(model, scene, path_count);
    if (key != pilot->key)
        pilot_free(pilot);
    routes_enter(&pilot->routes, scene);
    pilot->routes.world.guide.scale = scale;
    if (key == pilot->key)
        return true;
    if (!routes_trace(&pilot->routes, model, path_count, error))
        return false;
    assign_cells(pilot);
    sort_visits(pilot);
    pilot->key = key;
    return true;
}

bool pilot_guide(struct pilot *pilot, const struct job *job, const struct model *model, const struct scene *scene,
                 struct guide *guide, struct error *error)
{
    double area = lightmapped_area(model, scene);
    double texels =
        job->texels_per_unit ? area * pow(job->texels_per_unit, 2) : job->max_pages * pow(job->lightmap_size, 2);
    size_t path_count = (size_t)fmin(2 * texels, MOST_PATHS);
    /* The guide's paths start on lightmapped surfaces, so a bake of probes alone has no guide. */
    if (!scene->settings.russian_roulette || !scene->settings.bounces || area == 0 || path_count < FEWEST_PATHS)
        return true;
    guide->scale = (float)sqrt((double)path_count / PATHS_A_CELL / area);
    if (!find_routes(pilot, model, scene, path_count, guide->scale, error))
        return false;
    bool has_forks = pilot->routes.world.lighting.node_count > LIGHT_ROOT + 1;
    struct glimpse *glimpses = has_forks ? allocate(pilot->firsts[pilot->cell_count], sizeof *glimpses) : NULL;
    routes_light(&pilot->routes, pilot->firsts, pilot->sightings, glimpses);
    study_sightings(pilot, guide);
    if (has_forks && guide->cell_count)
        cuts_learn(pilot, glimpses, guide);
    free(glimpses);
    return true;
}

void pilot_free(struct pilot *pilot)
{
    routes_free(&pilot->routes);
    free(pilot->slots);
    free(pilot->firsts);
    free(pilot->sightings);
    *pilot = (struct pilot){0};
}
