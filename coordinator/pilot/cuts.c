/* The pilot's picks are made again, fork by fork. A shadow ray that brought L, after reaching a node with chance p,
 * adds p L^2 to the mean square of what picks that start at that node would bring. Shares in proportion to the roots of
 * those leave the least variance, and the sum of the roots says how much. */
#include "coordinator/pilot/cuts.h"

#include <string.h>

#include "common/parallel.h"
#include "kernels/light_sampling.h"

enum { FEWEST_GLIMPSES = 16 }; /* to fork a bough by */

/* For what the pilot has missed, the tree's own odds count as so many more rays that found light, and as a share of
 * all that did. A node keeps the least share even if it reached none of the pilot's points. */
static const double DOUBTED_RAYS = 2, DOUBTED_SHARE = 0.003;
static const float LEAST_ENTRY = 1.0f / 256;

/* By how much a fork may raise the root of the mean square, for the time that it saves. */
static const float TOLERATED = 1.1f;

/* A node of a cut that is being made, with the glimpses whose picks went through it. */
struct bough {
    uint32_t node;
    struct glimpse *from, *to;
    float worth; /* the root of the sum of their weights */
    bool settled;
};

struct lesson {
    const struct pilot *pilot;
    struct glimpse *glimpses;
    struct guide_cut *cuts;
};

static struct bough make_bough(const struct world *world, uint32_t node, struct glimpse *from, struct glimpse *to)
{
    double sum = 0;
    for (const struct glimpse *glimpse = from; glimpse < to; glimpse++)
        sum += glimpse->weight;
    return (struct bough){node, from, to, (float)sqrt(sum),
                          !is_interior_light_node(world, node) || to - from < FEWEST_GLIMPSES};
}

/* Keeps a cell's glimpses that went to the tree, and weighs them by their squared light, of 1 in all. */
static struct bough make_root(const struct lesson *lesson, size_t cell)
{
    const struct pilot *pilot = lesson->pilot;
    const struct world *world = &pilot->routes.world;
    struct glimpse *from = lesson->glimpses + pilot->firsts[cell], *to = from;
    double squares = 0, lit = 0;
    for (size_t i = pilot->firsts[cell]; i < pilot->firsts[cell + 1]; i++) {
        struct glimpse glimpse = lesson->glimpses[i];
        if (!glimpse.weight || sample_top_level(world, glimpse.receiver, &glimpse.fraction).link != LINK_TREE)
            continue;
        glimpse.weight = pilot->sightings[i].light;
        squares += (double)glimpse.weight * glimpse.weight;
        lit += glimpse.weight > 0;
        *to++ = glimpse;
    }
    if (!cell || !isnormal(squares))
        return make_bough(world, LIGHT_ROOT, from, from);
    double doubt = (DOUBTED_SHARE + DOUBTED_RAYS / lit) / (double)(to - from);
    for (struct glimpse *glimpse = from; glimpse < to; glimpse++)
        glimpse->weight = (float)((double)glimpse->weight * glimpse->weight / squares + doubt);
    return make_bough(world, LIGHT_ROOT, from, to);
}

/* Sorts the bough's glimpses between its children. */
static void fork_bough(const struct world *world, struct bough bough, struct bough children[2])
{
    uint32_t first = world->lighting.nodes[bough.node].link;
    struct glimpse *middle = bough.from;
    for (struct glimpse *at = bough.from; at < bough.to; at++) {
        struct glimpse glimpse = *at;
        uint32_t node = bough.node;
        glimpse.weight *= descend_light_tree(world, glimpse.receiver, &node, &glimpse.fraction);
        *at = *middle;
        *(node == first ? middle++ : at) = glimpse;
    }
    children[0] = make_bough(world, first, bough.from, middle);
    children[1] = make_bough(world, first + 1, middle, bough.to);
}

static struct bough *worthiest(struct bough *boughs, uint32_t count)
{
    struct bough *best = NULL;
    for (struct bough *bough = boughs; bough < boughs + count; bough++)
        if (!bough->settled && (!best || bough->worth > best->worth))
            best = bough;
    return best;
}

/* Forks the boughs that would get the most picks, but not where the tree, which knows the very point, does better. */
static uint32_t grow_cut(const struct world *world, struct bough boughs[CUT_SIZE])
{
    uint32_t count = 1;
    for (struct bough *bough; count < CUT_SIZE && (bough = worthiest(boughs, count));) {
        struct bough children[2];
        fork_bough(world, *bough, children);
        bough->settled = true;
        if (children[0].worth + children[1].worth > TOLERATED * bough->worth)
            continue;
        memmove(bough + 1, bough, (size_t)(boughs + count++ - bough) * sizeof *bough);
        memcpy(bough, children, sizeof children);
    }
    return count;
}

static void learn_cuts(void *context, size_t first, size_t end)
{
    const struct lesson *lesson = context;
    for (size_t cell = first; cell < end; cell++) {
        struct bough boughs[CUT_SIZE] = {make_root(lesson, cell)};
        uint32_t count = grow_cut(&lesson->pilot->routes.world, boughs);
        float total = 0;
        for (uint32_t i = 0; i < count; i++)
            total += boughs[i].worth;
        struct guide_cut *cut = &lesson->cuts[cell];
        for (uint32_t i = 0; i < count; i++) {
            cut->nodes[i] = boughs[i].node;
            cut->cdf[i] = total > 0 ? greater(boughs[i].worth / total, LEAST_ENTRY) : 1;
        }
        cdf_from_weights(cut->cdf, count);
        for (uint32_t i = count; i < CUT_SIZE; i++)
            cut->cdf[i] = 1;
    }
}

void cuts_learn(const struct pilot *pilot, struct glimpse *glimpses, struct guide *guide)
{
    guide->cuts = allocate(guide->cut_count = pilot->cell_count, sizeof *guide->cuts);
    parallel_for(pilot->cell_count, 16, learn_cuts, &(struct lesson){pilot, glimpses, guide->cuts});
}
