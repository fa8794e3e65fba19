#include "common/finish/seam_solver.h"

#include <assert.h>
#include <string.h>

#include "common/grouping.h"
#include "common/parallel.h"

#define SLACK 0.1f     /* how far texels may leave a constraint's range of values, as a share of the least */
#define MOMENTUM 0.75f /* the share of a texel's step that is carried into the next iteration */

enum { ITERATIONS = 32, SETTLING_ITERATIONS = 4 }; /* The last ones have no momentum, so that nothing oscillates. */
enum { GRAIN = 1 << 13 };

/* A texel that appears in some constraint. */
struct stitch_unknown {
    vec4 update, low, high;
    uint32_t page, at;
    float weight; /* its total weight in all constraints */
};

struct value_range {
    vec4 low, high;
};

/* Each step goes over the constraints and then over the unknowns, and only gathers, so that threads can share it. */
struct seam_system {
    struct seam_constraint *constraints; /* Their `texels` have become the numbers of unknowns. */
    size_t constraint_count;
    struct stitch_unknown *unknowns;
    size_t unknown_count;
    struct buckets uses; /* for each unknown, its taps: a constraint times SEAM_TAPS, plus a tap */
    float *use_weights;  /* in the same order */

    /* Of the plane that is being solved: */
    vec4 *values;               /* for each unknown */
    vec4 *residuals;            /* for each constraint */
    struct value_range *ranges; /* likewise */
    float momentum;
};

/* `table` is a hash table from a texel to its unknown plus one. */
static uint32_t unknown_for(struct seam_system *system, uint32_t *table, size_t table_size, uint32_t page, uint32_t at)
{
    size_t slot = (((uint64_t)page << 32 | at) * 0x9e3779b97f4a7c15u >> 32) * table_size >> 32;
    for (; table[slot]; slot = slot + 1 < table_size ? slot + 1 : 0) {
        const struct stitch_unknown *unknown = &system->unknowns[table[slot] - 1];
        if (unknown->page == page && unknown->at == at)
            return table[slot] - 1;
    }
    assert(system->unknown_count + 1 < table_size);
    system->unknowns[system->unknown_count++] = (struct stitch_unknown){.page = page, .at = at};
    table[slot] = system->unknown_count;
    return system->unknown_count - 1;
}

static void find_unknowns(struct seam_system *system)
{
    size_t tap_count = SEAM_TAPS * system->constraint_count;
    uint32_t *table = allocate(tap_count + 1, sizeof *table), *keys = allocate(tap_count, sizeof *keys);
    system->unknowns = reallocate(NULL, tap_count, sizeof *system->unknowns); /* Most of it is never touched. */
    for (size_t i = 0; i < tap_count; i++) {
        struct seam_constraint *constraint = &system->constraints[i / SEAM_TAPS];
        size_t tap = i % SEAM_TAPS;
        keys[i] = constraint->texels[tap] =
            unknown_for(system, table, tap_count + 1, constraint->pages[tap / 4], constraint->texels[tap]);
    }
    system->uses = buckets_sort(keys, tap_count, system->unknown_count);
    system->use_weights = allocate(tap_count, sizeof *system->use_weights);
    free(table);
    free(keys);
}

static void weigh_unknowns(void *context, size_t first, size_t end)
{
    const struct seam_system *system = context;
    for (size_t i = first; i < end; i++)
        for (uint32_t use = system->uses.starts[i]; use < system->uses.starts[i + 1]; use++) {
            const struct seam_constraint *constraint = &system->constraints[system->uses.items[use] / SEAM_TAPS];
            float weight = system->use_weights[use] = constraint->weights[system->uses.items[use] % SEAM_TAPS];
            system->unknowns[i].weight += 2 * constraint->length * fabsf(weight);
        }
}

/* The slack lets a gradient continue into a corner where several charts meet. Beside black there is no slack. */
static void find_ranges(void *context, size_t first, size_t end)
{
    const struct seam_system *system = context;
    for (size_t i = first; i < end; i++) {
        const uint32_t *taps = system->constraints[i].texels;
        vec4 low = system->values[taps[0]], high = low;
        for (int tap = 1; tap < SEAM_TAPS; tap++) {
            low = min4(low, system->values[taps[tap]]);
            high = max4(high, system->values[taps[tap]]);
        }
        vec4 slack = min4(plus4(high, scaled4(low, -1)), scaled4(max4(low, scaled4(high, -1)), SLACK));
        slack = max4(slack, (vec4){0});
        system->ranges[i] = (struct value_range){plus4(low, scaled4(slack, -1)), plus4(high, slack)};
    }
}

/* An unknown is clamped to the ranges of all its constraints together. */
static void find_bounds(void *context, size_t first, size_t end)
{
    const struct seam_system *system = context;
    for (size_t i = first; i < end; i++) {
        struct stitch_unknown *unknown = &system->unknowns[i];
        unknown->low = unknown->high = system->values[i];
        for (uint32_t use = system->uses.starts[i]; use < system->uses.starts[i + 1]; use++) {
            const struct value_range *range = &system->ranges[system->uses.items[use] / SEAM_TAPS];
            unknown->low = min4(unknown->low, range->low);
            unknown->high = max4(unknown->high, range->high);
        }
    }
}

static void find_residuals(void *context, size_t first, size_t end)
{
    const struct seam_system *system = context;
    for (size_t i = first; i < end; i++) {
        const struct seam_constraint *constraint = &system->constraints[i];
        vec4 difference = {0};
        for (int tap = 0; tap < SEAM_TAPS; tap++)
            difference = plus4(difference, scaled4(system->values[constraint->texels[tap]], constraint->weights[tap]));
        system->residuals[i] = scaled4(difference, -constraint->length);
    }
}

static void update_unknowns(void *context, size_t first, size_t end)
{
    const struct seam_system *system = context;
    for (size_t i = first; i < end; i++) {
        struct stitch_unknown *unknown = &system->unknowns[i];
        vec4 before = system->values[i], update = unknown->update;
        for (uint32_t use = system->uses.starts[i]; use < system->uses.starts[i + 1]; use++)
            update = plus4(update,
                           scaled4(system->residuals[system->uses.items[use] / SEAM_TAPS], system->use_weights[use]));
        system->values[i] =
            min4(max4(plus4(before, scaled4(update, 1 / unknown->weight)), unknown->low), unknown->high);
        unknown->update = scaled4(plus4(system->values[i], scaled4(before, -1)), system->momentum * unknown->weight);
    }
}

static float *unknown_texel(const struct planes *pages, int plane, const struct stitch_unknown *unknown)
{
    struct plane image = pages[unknown->page].each[plane];
    return image.values + (size_t)unknown->at * image.channels;
}

static void solve_plane(struct seam_system *system, const struct planes *pages, int plane)
{
    size_t size = pages->each[plane].channels * sizeof(float);
    assert(size <= sizeof(vec4));
    for (size_t i = 0; i < system->unknown_count; i++)
        memcpy(&system->values[i], unknown_texel(pages, plane, &system->unknowns[i]), size);
    parallel_for(system->constraint_count, GRAIN, find_ranges, system);
    parallel_for(system->unknown_count, GRAIN, find_bounds, system);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        system->momentum = iteration < ITERATIONS - SETTLING_ITERATIONS ? MOMENTUM : 0;
        parallel_for(system->constraint_count, GRAIN, find_residuals, system);
        parallel_for(system->unknown_count, GRAIN, update_unknowns, system);
    }
    for (size_t i = 0; i < system->unknown_count; i++)
        memcpy(unknown_texel(pages, plane, &system->unknowns[i]), &system->values[i], size);
}

void seam_solve(struct seam_constraint *constraints, size_t count, const struct planes *pages)
{
    struct seam_system system = {constraints, count, .residuals = allocate(count, sizeof(vec4)),
                                 .ranges = allocate(count, sizeof(struct value_range))};
    find_unknowns(&system);
    parallel_for(system.unknown_count, GRAIN, weigh_unknowns, &system);
    system.values = allocate(system.unknown_count, sizeof *system.values);
    for (int plane = 0; plane < pages->count; plane++)
        solve_plane(&system, pages, plane);
    free(system.unknowns);
    buckets_free(&system.uses);
    free(system.use_weights);
    free(system.values);
    free(system.residuals);
    free(system.ranges);
}
