/* Orders the unknowns by nested dissection (George 1973), and then factorises row by row along the elimination tree
 * (Liu 1990). */
#include "coordinator/atlas/sparse.h"

#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"

enum { SMALLEST_DISSECTED = 8 };
enum dissection_side { OUTSIDE, BEFORE, AFTER, SEPARATOR };

struct sparse_graph {
    const struct weighted_edge *edges;
    const vec3 *ordering_hints;
    struct buckets ends; /* grouped by unknown, each as 2 * edge + end */
    uint32_t *others;    /* for each of those, the unknown at the other end */
    uint8_t *regions;
};

static uint32_t degree(const struct sparse_graph *graph, uint32_t unknown)
{
    return graph->ends.starts[unknown + 1] - graph->ends.starts[unknown];
}

/* Splits the unknowns at their mean along an axis, and marks a separator between the two sides. Returns the split's
 * cost. */
static double separate(struct sparse_graph *graph, const uint32_t *unknowns, uint32_t count, uint32_t axis)
{
    double sum = 0;
    uint32_t before = 0, between = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += component(graph->ordering_hints[unknowns[i]], axis);
    for (uint32_t i = 0; i < count; i++) {
        bool is_before = (double)component(graph->ordering_hints[unknowns[i]], axis) * count < sum;
        graph->regions[unknowns[i]] = is_before ? BEFORE : AFTER;
        before += is_before;
    }
    for (const uint32_t *at = unknowns; at < unknowns + count; at++)
        for (uint32_t i = graph->ends.starts[*at]; graph->regions[*at] == BEFORE && i < graph->ends.starts[*at + 1];
             i++)
            if (graph->regions[graph->others[i]] == AFTER) {
                bool is_hub = degree(graph, graph->others[i]) > 2 * degree(graph, *at);
                graph->regions[is_hub ? graph->others[i] : *at] = SEPARATOR;
                between++;
            }
    return (between + 1.0) / ((double)before * (count - before));
}

/* Moves a region to the front, and returns its size. */
static uint32_t move_to_front(struct sparse_graph *graph, uint32_t *unknowns, uint32_t count,
                              enum dissection_side region)
{
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t unknown = unknowns[i];
        if (graph->regions[unknown] == region) {
            graph->regions[unknown] = OUTSIDE;
            unknowns[i] = unknowns[found];
            unknowns[found++] = unknown;
        }
    }
    return found;
}

static void dissect(struct sparse_graph *graph, uint32_t *unknowns, uint32_t count)
{
    if (count < SMALLEST_DISSECTED)
        return;
    double costs[3];
    uint32_t best = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        costs[axis] = separate(graph, unknowns, count, axis);
        best = costs[axis] < costs[best] ? axis : best;
    }
    if (best != 2)
        separate(graph, unknowns, count, best);
    uint32_t before = move_to_front(graph, unknowns, count, BEFORE);
    uint32_t after = move_to_front(graph, unknowns + before, count - before, AFTER);
    move_to_front(graph, unknowns + before + after, count - before - after, SEPARATOR);
    if (isfinite(costs[best])) {
        dissect(graph, unknowns, before);
        dissect(graph, unknowns + before, after);
    }
}

/* Scratch arrays of a factorisation, each indexed by row. */
struct elimination {
    uint32_t *parents; /* in the elimination tree */
    uint32_t *visits;  /* the last row that reached each */
    uint32_t *filled;  /* entries of each column so far */
    uint32_t *pattern; /* the nonzero columns of the current row */
    double *row;       /* the current row's values, as a dense vector */
};

/* Lists the row's nonzero columns at the end of `pattern`, each before its ancestors, and returns where they
 * start. */
static uint32_t find_pattern(const struct sparse_graph *graph, const struct cholesky *factors,
                             struct elimination *state, uint32_t row)
{
    uint32_t unknown = factors->order[row], first = factors->count;
    state->visits[row] = row;
    for (uint32_t i = graph->ends.starts[unknown]; i < graph->ends.starts[unknown + 1]; i++) {
        uint32_t length = 0;
        for (uint32_t at = graph->others[i]; at < row && state->visits[at] != row; at = state->parents[at]) {
            if (!state->parents[at])
                state->parents[at] = row;
            state->visits[at] = row;
            state->pattern[length++] = at;
        }
        while (length)
            state->pattern[--first] = state->pattern[--length];
    }
    return first;
}

static void eliminate(const struct sparse_graph *graph, struct cholesky *factors, struct elimination *state,
                      uint32_t row)
{
    uint32_t unknown = factors->order[row];
    double diagonal = row + 1 == factors->count; /* This pins the last unknown to the origin. */
    for (uint32_t i = graph->ends.starts[unknown]; i < graph->ends.starts[unknown + 1]; i++) {
        double weight = graph->edges[graph->ends.items[i] / 2].weight;
        diagonal += weight;
        if (graph->others[i] < row)
            state->row[graph->others[i]] -= weight;
    }
    for (uint32_t i = find_pattern(graph, factors, state, row); i < factors->count; i++) {
        uint32_t column = state->pattern[i], end = factors->starts[column] + state->filled[column]++;
        double value = state->row[column];
        state->row[column] = 0;
        for (uint32_t entry = factors->starts[column]; entry < end; entry++)
            state->row[factors->rows[entry]] -= factors->values[entry] * value;
        factors->rows[end] = row;
        factors->values[end] = value / factors->diagonal[column];
        diagonal -= factors->values[end] * value;
    }
    factors->diagonal[row] = diagonal;
}

static void factorise(const struct sparse_graph *graph, struct cholesky *factors)
{
    uint32_t count = factors->count, *indices = allocate(count, 4 * sizeof *indices);
    struct elimination state = {indices, indices + count, indices + 2 * count, indices + 3 * count,
                                allocate(count, sizeof(double))};
    factors->starts = allocate(count + 1, sizeof *factors->starts);
    for (uint32_t row = 0; row < count; row++)
        for (uint32_t i = find_pattern(graph, factors, &state, row); i < count; i++)
            factors->starts[state.pattern[i] + 1]++;
    for (uint32_t column = 0; column < count; column++)
        factors->starts[column + 1] += factors->starts[column];
    factors->rows = allocate(factors->starts[count], sizeof *factors->rows);
    factors->values = allocate(factors->starts[count], sizeof *factors->values);
    factors->diagonal = allocate(count, sizeof *factors->diagonal);
    for (uint32_t row = 0; row < count; row++)
        eliminate(graph, factors, &state, row);
    free(indices);
    free(state.row);
}

struct cholesky cholesky_create(const struct weighted_edge *edges, uint32_t edge_count, const vec3 *ordering_hints,
                                uint32_t count)
{
    assert(count > 0);
    uint32_t end_count = 2 * edge_count, *keys = allocate(end_count, sizeof *keys);
    for (uint32_t i = 0; i < end_count; i++)
        keys[i] = edges[i / 2].ends[i % 2];
    struct sparse_graph graph = {edges, ordering_hints, buckets_sort(keys, end_count, count),
                                 allocate(end_count, sizeof(uint32_t)), allocate(count, 1)};
    for (uint32_t i = 0; i < end_count; i++)
        graph.others[i] = keys[graph.ends.items[i] ^ 1];
    struct cholesky factors = {.count = count, .order = sets_create(count)};
    dissect(&graph, factors.order, count);

    /* From here on, `others` holds rows instead of unknowns. */
    for (uint32_t row = 0; row < count; row++)
        keys[factors.order[row]] = row;
    for (uint32_t i = 0; i < end_count; i++)
        graph.others[i] = keys[graph.others[i]];
    factorise(&graph, &factors);
    buckets_free(&graph.ends);
    free(graph.others);
    free(graph.regions);
    free(keys);
    return factors;
}

void cholesky_solve(const struct cholesky *factors, point *values)
{
    point *ordered = allocate(factors->count, sizeof *ordered);
    for (uint32_t column = 0; column < factors->count; column++) {
        point value = ordered[column] += values[factors->order[column]];
        for (uint32_t entry = factors->starts[column]; entry < factors->starts[column + 1]; entry++)
            ordered[factors->rows[entry]] -= factors->values[entry] * value;
    }
    for (uint32_t column = factors->count; column--;) {
        point value = ordered[column] / factors->diagonal[column];
        for (uint32_t entry = factors->starts[column]; entry < factors->starts[column + 1]; entry++)
            value -= factors->values[entry] * ordered[factors->rows[entry]];
        values[factors->order[column]] = ordered[column] = value;
    }
    free(ordered);
}

void cholesky_free(struct cholesky *factors)
{
    free(factors->order);
    free(factors->starts);
    free(factors->rows);
    free(factors->values);
    free(factors->diagonal);
    *factors = (struct cholesky){0};
}
