/* Opens tubes and handles along the shortest paths that make a disc of them, after Erickson and Whittlesey 2005,
 * "Greedy Optimal Homotopy and Homology Generators", with the whole outline in place of their base point. */
#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/patch.h"

/* For each point, its shortest way along edges to the outline. */
struct way {
    float length;
    uint32_t side; /* that ends at the point; NONE on the outline */
    bool settled;
};

/* A binary heap with the greatest key on top. */
struct queue {
    uint64_t *keys;
    size_t count;
};

static void push(struct queue *queue, uint64_t key)
{
    size_t at = queue->count++;
    for (; at && queue->keys[(at - 1) / 2] < key; at = (at - 1) / 2)
        queue->keys[at] = queue->keys[(at - 1) / 2];
    queue->keys[at] = key;
}

static uint64_t pop(struct queue *queue)
{
    uint64_t top = queue->keys[0], last = queue->keys[--queue->count];
    size_t at = 0;
    for (size_t child = 1; child < queue->count; at = child, child = 2 * at + 1) {
        child += child + 1 < queue->count && queue->keys[child + 1] > queue->keys[child];
        if (queue->keys[child] <= last)
            break;
        queue->keys[at] = queue->keys[child];
    }
    queue->keys[at] = last;
    return top;
}

/* Returns the point that is farthest from the outline, or NONE if there is no outline. */
static uint32_t find_ways(const struct patch *patch, struct way *ways)
{
    uint32_t side_count = 3 * patch->face_count, farthest = NONE;
    struct buckets leaving = buckets_sort(patch->corners, side_count, patch->point_count);
    struct queue queue = {.keys = allocate(2 * side_count, sizeof(uint64_t))};
    for (uint32_t i = 0; i < patch->point_count; i++)
        ways[i] = (struct way){.length = INFINITY, .side = NONE};
    for (uint32_t side = 0; side < side_count; side++)
        if (patch->twins[side] == NONE) {
            ways[patch->corners[side]].length = 0;
            push(&queue, heaviest_first(0, patch->corners[side]));
        }
    while (queue.count) {
        uint32_t from = (uint32_t)pop(&queue);
        if (ways[from].settled)
            continue;
        ways[farthest = from].settled = true;
        for (uint32_t i = leaving.starts[from]; i < leaving.starts[from + 1]; i++) {
            uint32_t side = leaving.items[i], to = patch->corners[next_corner(side)];
            float length = ways[from].length + side_length(patch, side);
            if (length < ways[to].length) {
                ways[to] = (struct way){.length = length, .side = side};
                push(&queue, heaviest_first(length, to));
            }
        }
    }
    free(queue.keys);
    buckets_free(&leaving);
    return farthest;
}

static void cut_side(uint32_t *twins, uint32_t side)
{
    twins[twins[side]] = NONE;
    twins[side] = NONE;
}

static void cut_to_outline(const struct patch *patch, const struct way *ways, uint32_t from, uint32_t *twins)
{
    for (uint32_t side = ways[from].side; side != NONE && twins[side] != NONE; side = ways[patch->corners[side]].side)
        cut_side(twins, side);
}

/* Joins faces across the edges that no way uses, those farthest in first. An edge left over closes a loop. */
static bool cut_loops(const struct patch *patch, const struct way *ways, uint32_t *twins)
{
    uint64_t *edges = allocate(3 * patch->face_count / 2, sizeof *edges);
    uint32_t count = 0, *joined = sets_create(patch->face_count);
    bool found = false;
    for (uint32_t side = 0; side < 3 * patch->face_count; side++) {
        struct way from = ways[patch->corners[side]], to = ways[patch->corners[next_corner(side)]];
        if (twins[side] < side && to.side != side && from.side != twins[side])
            edges[count++] = heaviest_first(from.length + side_length(patch, side) + to.length, side);
    }
    qsort(edges, count, sizeof *edges, compare_keys);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t side = (uint32_t)edges[i];
        if (sets_join(joined, side / 3, twins[side] / 3))
            continue;
        cut_side(twins, side);
        cut_to_outline(patch, ways, patch->corners[side], twins);
        cut_to_outline(patch, ways, patch->corners[next_corner(side)], twins);
        found = true;
    }
    free(edges);
    free(joined);
    return found;
}

/* Gives each fan of faces that are still joined round a point its own copy of that point. */
static void part_points(const struct patch *patch, struct patch *slit)
{
    uint32_t corner_count = 3 * patch->face_count;
    slit->corners = sets_create(corner_count);
    for (uint32_t side = 0; side < corner_count; side++)
        if (slit->twins[side] != NONE)
            sets_join(slit->corners, side, next_corner(slit->twins[side]));
    slit->point_count = sets_number(slit->corners, corner_count);
    slit->points = allocate(slit->point_count, sizeof *slit->points);
    for (uint32_t corner = 0; corner < corner_count; corner++)
        slit->points[slit->corners[corner]] = corner_point(patch, corner);
}

bool patch_slit(const struct patch *patch, struct patch *slit)
{
    struct way *ways = allocate(patch->point_count, sizeof *ways);
    uint32_t farthest = find_ways(patch, ways);
    *slit = (struct patch){.faces = duplicate(patch->faces, patch->face_count, sizeof *patch->faces),
                           .twins = duplicate(patch->twins, 3 * patch->face_count, sizeof *patch->twins),
                           .face_count = patch->face_count,
                           .texel = patch->texel};
    if (farthest != NONE && !cut_loops(patch, ways, slit->twins))
        cut_to_outline(patch, ways, farthest, slit->twins); /* already a disc: perhaps a cone, or a tube with one end */
    free(ways);
    part_points(patch, slit);
    if (slit->point_count > patch->point_count)
        return true;
    patch_free(slit);
    return false;
}
