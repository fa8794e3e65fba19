/* The pilot's light samples are replayed, node by node. A shadow ray that brought L, after reaching a node with
 * probability p, adds p L^2 to the mean square of samples that start at that node. Probabilities in proportion to the
 * roots of those mean squares leave the least variance, and the sum of the roots says how much. */
#include "coordinator/pilot/cuts.h"

#include <assert.h>
#include <string.h>

#include "common/parallel.h"
#include "kernels/light_sampling.h"

enum { MIN_RECORDS_TO_SPLIT = 16 };

/* A prior for what the pilot has missed: the tree's own probabilities count as PRIOR_RAYS more rays that found light,
 * plus PRIOR_SHARE of all that did. A node keeps MIN_CUT_PMF even if it lit none of the pilot's vertices. */
static const double PRIOR_RAYS = 2, PRIOR_SHARE = 0.003;
static const float MIN_CUT_PMF = 1.0f / 256;

/* By how much splitting a node may raise the root mean square, in return for the time that it saves. */
static const float TOLERATED = 1.1f;

/* A node of a cut that is being built, with the records whose samples went through it. */
struct cut_node {
    uint32_t node;
    struct light_record *from, *to;
    float importance; /* the root of the sum of their weights */
    bool settled;
};

struct cut_training {
    const struct pilot *pilot;
    struct light_record *light_records;
    struct guide_cut *cuts;
};

static struct cut_node make_cut_node(const struct world *world, uint32_t node, struct light_record *from,
                                     struct light_record *to)
{
    double sum = 0;
    for (const struct light_record *record = from; record < to; record++)
        sum += record->weight;
    return (struct cut_node){node, from, to, (float)sqrt(sum),
                             !is_interior_light_node(world, node) || to - from < MIN_RECORDS_TO_SPLIT};
}

/* Keeps those of a cell's records that sampled the light tree, and weights them by their squared light, normalised
 * to 1. */
static struct cut_node make_root(const struct cut_training *learning, size_t cell)
{
    const struct pilot *pilot = learning->pilot;
    const struct world *world = &pilot->training.world;
    struct light_record *from = learning->light_records + pilot->firsts[cell], *to = from;
    double squares = 0, lit = 0;
    for (size_t i = pilot->firsts[cell]; i < pilot->firsts[cell + 1]; i++) {
        struct light_record record = learning->light_records[i];
        if (!record.weight || sample_top_level(world, record.receiver, &record.fraction).link != LINK_TREE)
            continue;
        record.weight = pilot->records[i].light;
        squares += (double)record.weight * record.weight;
        lit += record.weight > 0;
        *to++ = record;
    }
    if (!cell || !isnormal(squares))
        return make_cut_node(world, LIGHT_ROOT, from, from);
    double prior = (PRIOR_SHARE + PRIOR_RAYS / lit) / (double)(to - from);
    for (struct light_record *record = from; record < to; record++)
        record->weight = (float)((double)record->weight * record->weight / squares + prior);
    return make_cut_node(world, LIGHT_ROOT, from, to);
}

/* Partitions a node's records between its children. */
static void split_cut_node(const struct world *world, struct cut_node entry, struct cut_node children[2])
{
    assert(is_interior_light_node(world, entry.node));
    uint32_t first = world->lighting.nodes[entry.node].link;
    struct light_record *middle = entry.from;
    for (struct light_record *at = entry.from; at < entry.to; at++) {
        struct light_record record = *at;
        uint32_t node = entry.node;
        record.weight *= descend_light_tree(world, record.receiver, &node, &record.fraction);
        *at = *middle;
        *(node == first ? middle++ : at) = record;
    }
    children[0] = make_cut_node(world, first, entry.from, middle);
    children[1] = make_cut_node(world, first + 1, middle, entry.to);
}

static struct cut_node *most_important(struct cut_node *entries, uint32_t count)
{
    struct cut_node *best = NULL;
    for (struct cut_node *entry = entries; entry < entries + count; entry++)
        if (!entry->settled && (!best || entry->importance > best->importance))
            best = entry;
    return best;
}

/* Splits the nodes that would get the most samples, unless the tree does better there because it knows the exact point.
 */
static uint32_t grow_cut(const struct world *world, struct cut_node entries[CUT_SIZE])
{
    uint32_t count = 1;
    for (struct cut_node *entry; count < CUT_SIZE && (entry = most_important(entries, count));) {
        struct cut_node children[2];
        split_cut_node(world, *entry, children);
        entry->settled = true;
        if (children[0].importance + children[1].importance > TOLERATED * entry->importance)
            continue;
        memmove(entry + 1, entry, (size_t)(entries + count++ - entry) * sizeof *entry);
        memcpy(entry, children, sizeof children);
    }
    return count;
}

static void learn_cuts(void *context, size_t first, size_t end)
{
    const struct cut_training *learning = context;
    for (size_t cell = first; cell < end; cell++) {
        struct cut_node entries[CUT_SIZE] = {make_root(learning, cell)};
        uint32_t count = grow_cut(&learning->pilot->training.world, entries);
        float total = 0;
        for (uint32_t i = 0; i < count; i++)
            total += entries[i].importance;
        struct guide_cut *cut = &learning->cuts[cell];
        for (uint32_t i = 0; i < count; i++) {
            cut->nodes[i] = entries[i].node;
            cut->cdf[i] = total > 0 ? greater(entries[i].importance / total, MIN_CUT_PMF) : 1;
        }
        cdf_from_weights(cut->cdf, count);
        for (uint32_t i = count; i < CUT_SIZE; i++)
            cut->cdf[i] = 1;
    }
}

void cuts_learn(const struct pilot *pilot, struct light_record *light_records, struct guide *guide)
{
    assert(guide->cell_count == pilot->cell_count);
    guide->cuts = allocate(guide->cut_count = pilot->cell_count, sizeof *guide->cuts);
    parallel_for(pilot->cell_count, 16, learn_cuts, &(struct cut_training){pilot, light_records, guide->cuts});
}
