#include "coordinator/pilot/aims.h"

#include "common/parallel.h"
#include "coordinator/pilot/spot_search.h"
#include "kernels/bright_spots.h"

enum { TEST_POINTS = 16 }; /* in a cell, from each of which a ray is aimed at a spot */

#define MOST_AIMED 0.7f   /* the share of a cell's rays that go to spots which give all its light */
#define LEAST_SHARE 0.03f /* of a cell's light, that a spot must give */
#define LEAST_GAIN 30.0f  /* that share, over the chance that a cosine-weighted ray finds the spot's core */

struct aim_search {
    const struct pilot *pilot;
    const float *mean_radiances;
    struct found_spots spots;
    struct training_ray (*points)[TEST_POINTS]; /* for each cell */
    struct guide_aim *aims;
    struct guide_cell *cells;
};

/* Spreads each cell's points evenly over its rays, of which it has more than TEST_POINTS. */
static void choose_points(void *context, size_t first, size_t end)
{
    const struct aim_search *search = context;
    const struct pilot *pilot = search->pilot;
    for (uint32_t path = first; path < end; path++)
        for (uint32_t bounce = 0; bounce < RAYS_A_PATH && pilot->training.paths[path][bounce].cell != NONE; bounce++) {
            const struct training_vertex *vertex = &pilot->training.paths[path][bounce];
            uint32_t rays = pilot->firsts[vertex->cell + 1] - pilot->firsts[vertex->cell];
            uint32_t point = vertex->place * TEST_POINTS / rays;
            if ((vertex->place + 1) * TEST_POINTS >= (point + 1) * rays) /* It is the last that falls on that point. */
                search->points[vertex->cell][point] = (struct training_ray){path, bounce};
        }
}

/* What a spot gives a cell. */
struct candidate {
    uint32_t spot;
    float radiance; /* its part of the mean along cosine-weighted rays */
    float chance;   /* that one of those is in its core's cone */
};

/* Leaves out shadows. */
static float guess_radiance(const struct found_spot *found, struct receiver receiver)
{
    vec3 arm = minus(found->spot.centre, receiver.position);
    float distance = length3(arm) + found->spot.radius;
    return found->candela * greater(dot3(arm, receiver.normal), 0) / (PI * distance * square(distance));
}

/* Fills the list with the spots that seem brightest, in falling order. */
static void guess_candidates(const struct found_spots *spots, const struct receiver *receivers,
                             struct candidate list[AIM_SIZE])
{
    for (uint32_t spot = 0; spot < spots->count; spot++) {
        struct candidate next = {.spot = spot};
        for (int i = 0; i < TEST_POINTS; i += 4)
            next.radiance += guess_radiance(&spots->at[spot], receivers[i]) * 4 / TEST_POINTS;
        for (int place = 0; place < AIM_SIZE; place++)
            if (next.radiance > list[place].radiance) {
                struct candidate displaced = list[place];
                list[place] = next, next = displaced;
            }
    }
}

static struct candidate test_candidate(const struct aim_search *search, const struct receiver *receivers, uint32_t cell,
                                       uint32_t index)
{
    struct bright_spot spot = search->spots.at[index].spot;
    struct candidate candidate = {.spot = index};
    for (uint32_t i = 0; i < TEST_POINTS; i++) {
        struct sequence sequence = sequence_at(hash_pair(cell, index), i);
        vec3 from = receivers[i].position, direction = sample_bright_spot(spot, from, sobol_2d(sequence, 0));
        float cosine = dot3(direction, receivers[i].normal) / PI / TEST_POINTS;
        float pdf = bright_spot_pdf(spot, from, direction);
        if (cosine <= 0 || pdf <= 0)
            continue;
        candidate.radiance +=
            training_paths_radiance(&search->pilot->training, receivers[i], direction, sequence) * cosine / pdf;
        candidate.chance += cosine * 2 * PI * spot_cone(spot, 0, from).depth;
    }
    return candidate;
}

/* The pilot's own rays have probably missed the spots, so the cell's light is taken to be no less than theirs. */
static struct guide_aim aim_at(const struct candidate list[AIM_SIZE], float mean_radiance)
{
    float total = 0, so_far = 0;
    for (int i = 0; i < AIM_SIZE; i++)
        total += list[i].radiance;
    struct guide_aim aim = {0};
    int count = 0;
    for (int i = 0; i < AIM_SIZE && isnormal(total); i++) {
        float share = list[i].radiance / greater(total, mean_radiance);
        if (share > LEAST_SHARE && share > LEAST_GAIN * list[i].chance)
            aim.spots[count] = list[i].spot, aim.cdf[count++] = so_far += MOST_AIMED * share;
    }
    for (; count < AIM_SIZE; count++)
        aim.cdf[count] = so_far;
    return aim;
}

/* Russian roulette must allow for the spots' light, which may be all that there is. */
static void count_spots_in(struct guide_cell *cell, const struct candidate list[AIM_SIZE])
{
    for (int i = 0; i < AIM_SIZE; i++)
        cell->continuation_rms = greater(list[i].radiance, cell->continuation_rms);
    cell->path_rms = greater(cell->continuation_rms, cell->path_rms);
}

static void aim_cells(void *context, size_t first, size_t end)
{
    const struct aim_search *search = context;
    for (size_t cell = first ? first : 1; cell < end; cell++) {
        struct receiver receivers[TEST_POINTS];
        struct candidate list[AIM_SIZE] = {0};
        for (int i = 0; i < TEST_POINTS; i++)
            receivers[i] = training_paths_replay(&search->pilot->training, search->points[cell][i]).receiver;
        guess_candidates(&search->spots, receivers, list);
        float least = LEAST_SHARE / 2 * search->mean_radiances[cell];
        for (int i = 0; i < AIM_SIZE; i++)
            list[i] = list[i].radiance > least ? test_candidate(search, receivers, cell, list[i].spot)
                                               : (struct candidate){0};
        search->aims[cell] = aim_at(list, search->mean_radiances[cell]);
        count_spots_in(&search->cells[cell], list);
    }
}

/* An aimed ray has a tiny weight and is about to find very bright light, so Russian roulette must not spare the shadow
 * ray at a hot spot. */
static void keep_spots(const struct aim_search *search, size_t hot_spot_count, struct guide *guide)
{
    for (size_t i = 0; i < search->spots.count; i++) {
        const struct found_spot *found = &search->spots.at[i];
        uint32_t cell = i < hot_spot_count ? cell_of_key(guide, found->key) : 0;
        if (cell)
            guide->cells[cell].light_rms =
                greater(guide->cells[cell].light_rms, found->candela / square(found->spot.radius));
        APPEND(guide->spots, guide->spot_count, found->spot);
    }
    guide->aims = duplicate(search->aims, guide->aim_count = guide->cell_count, sizeof *guide->aims);
}

void aims_learn(const struct pilot *pilot, const float *mean_radiances, struct guide *guide)
{
    struct aim_search search = {pilot, .mean_radiances = mean_radiances, .cells = guide->cells};
    find_hot_spots(pilot, &search.spots);
    size_t hot_spot_count = search.spots.count;
    find_sky_openings(pilot, &search.spots);
    if (!search.spots.count)
        return;
    search.points = allocate(guide->cell_count, sizeof *search.points);
    search.aims = allocate(guide->cell_count, sizeof *search.aims);
    parallel_for(pilot->training.path_count, 1 << 13, choose_points, &search);
    parallel_for(guide->cell_count, 8, aim_cells, &search);
    bool any = false;
    for (uint32_t cell = 0; cell < guide->cell_count; cell++)
        any |= aim_probability(&search.aims[cell]) > 0;
    if (any)
        keep_spots(&search, hot_spot_count, guide);
    free(search.aims);
    free(search.points);
    free(search.spots.at);
}
