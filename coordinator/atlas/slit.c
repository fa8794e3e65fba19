/* Cuts tubes and handles open into a disc along shortest paths, after Erickson and Whittlesey 2005, "Greedy Optimal
 * Homotopy and Homology Generators". The whole boundary takes the place of their base point. */
#include <assert.h>

#include "common/grouping.h"
#include "common/memory.h"
#include "coordinator/atlas/patch.h"

/* A point's shortest path along edges to the boundary. */
struct shortest_path {
    float length;
    uint32_t half_edge; /* the path's half-edge that ends at the point; NONE on the boundary */
    bool settled;
};

/* A binary heap with the greatest key on top. */
struct key_heap {
    uint64_t *keys;
    size_t count;
};

static void push(struct key_heap *queue, uint64_t key)
{
    size_t at = queue->count++;
    for (; at && queue->keys[(at - 1) / 2] < key; at = (at - 1) / 2)
        queue->keys[at] = queue->keys[(at - 1) / 2];
    queue->keys[at] = key;
}

static uint64_t pop(struct key_heap *queue)
{
    assert(queue->count > 0);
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

/* Runs Dijkstra's algorithm from the boundary. Returns the farthest point, or NONE if there is no boundary. */
static uint32_t find_shortest_paths(const struct patch *patch, struct shortest_path *paths)
{
    uint32_t half_edge_count = 3 * patch->face_count, farthest = NONE;
    struct buckets leaving = buckets_sort(patch->corners, half_edge_count, patch->point_count);
    struct key_heap queue = {.keys = allocate(2 * half_edge_count, sizeof(uint64_t))};
    for (uint32_t i = 0; i < patch->point_count; i++)
        paths[i] = (struct shortest_path){.length = INFINITY, .half_edge = NONE};
    for (uint32_t half_edge = 0; half_edge < half_edge_count; half_edge++)
        if (patch->twins[half_edge] == NONE) {
            paths[patch->corners[half_edge]].length = 0;
            push(&queue, heaviest_first(0, patch->corners[half_edge]));
        }
    while (queue.count) {
        uint32_t from = (uint32_t)pop(&queue);
        if (paths[from].settled)
            continue;
        paths[farthest = from].settled = true;
        for (uint32_t i = leaving.starts[from]; i < leaving.starts[from + 1]; i++) {
            uint32_t half_edge = leaving.items[i], to = patch->corners[next_corner(half_edge)];
            float length = paths[from].length + half_edge_length(patch, half_edge);
            if (length < paths[to].length) {
                paths[to] = (struct shortest_path){.length = length, .half_edge = half_edge};
                push(&queue, heaviest_first(length, to));
            }
        }
    }
    free(queue.keys);
    buckets_free(&leaving);
    return farthest;
}

static void cut_edge(uint32_t *twins, uint32_t half_edge)
{
    assert(twins[half_edge] != NONE && twins[twins[half_edge]] == half_edge);
    twins[twins[half_edge]] = NONE;
    twins[half_edge] = NONE;
}

static void cut_to_outline(const struct patch *patch, const struct shortest_path *paths, uint32_t from, uint32_t *twins)
{
    for (uint32_t half_edge = paths[from].half_edge; half_edge != NONE && twins[half_edge] != NONE;
         half_edge = paths[patch->corners[half_edge]].half_edge)
        cut_edge(twins, half_edge);
}

/* Builds a maximum spanning tree of the faces across the edges that no path uses. Each edge left over closes a loop,
 * which is cut. Returns whether there were any. */
static bool cut_loops(const struct patch *patch, const struct shortest_path *paths, uint32_t *twins)
{
    uint64_t *edges = allocate(3 * patch->face_count / 2, sizeof *edges);
    uint32_t count = 0, *joined = sets_create(patch->face_count);
    bool found = false;
    for (uint32_t half_edge = 0; half_edge < 3 * patch->face_count; half_edge++) {
        struct shortest_path from = paths[patch->corners[half_edge]],
                             to = paths[patch->corners[next_corner(half_edge)]];
        if (twins[half_edge] < half_edge && to.half_edge != half_edge && from.half_edge != twins[half_edge])
            edges[count++] = heaviest_first(from.length + half_edge_length(patch, half_edge) + to.length, half_edge);
    }
    qsort(edges, count, sizeof *edges, compare_keys);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t half_edge = (uint32_t)edges[i];
        if (sets_join(joined, half_edge / 3, twins[half_edge] / 3))
            continue;
        cut_edge(twins, half_edge);
        cut_to_outline(patch, paths, patch->corners[half_edge], twins);
        cut_to_outline(patch, paths, patch->corners[next_corner(half_edge)], twins);
        found = true;
    }
    free(edges);
    free(joined);
    return found;
}

/* Gives each fan of faces that is still connected round a point its own copy of that point. */
static void duplicate_cut_points(const struct patch *patch, struct patch *slit)
{
    uint32_t corner_count = 3 * patch->face_count;
    slit->corners = sets_create(corner_count);
    for (uint32_t half_edge = 0; half_edge < corner_count; half_edge++)
        if (slit->twins[half_edge] != NONE)
            sets_join(slit->corners, half_edge, next_corner(slit->twins[half_edge]));
    slit->point_count = sets_number(slit->corners, corner_count);
    slit->points = allocate(slit->point_count, sizeof *slit->points);
    for (uint32_t corner = 0; corner < corner_count; corner++)
        slit->points[slit->corners[corner]] = corner_point(patch, corner);
}

bool patch_cut_to_disc(const struct patch *patch, struct patch *slit)
{
    struct shortest_path *paths = allocate(patch->point_count, sizeof *paths);
    uint32_t farthest = find_shortest_paths(patch, paths);
    *slit = (struct patch){.faces = duplicate(patch->faces, patch->face_count, sizeof *patch->faces),
                           .twins = duplicate(patch->twins, 3 * patch->face_count, sizeof *patch->twins),
                           .face_count = patch->face_count,
                           .texel = patch->texel};
    if (farthest != NONE && !cut_loops(patch, paths, slit->twins))
        cut_to_outline(patch, paths, farthest,
                       slit->twins); /* It is a disc already, such as a cone or a capped tube. */
    free(paths);
    duplicate_cut_points(patch, slit);
    if (slit->point_count > patch->point_count)
        return true;
    patch_free(slit);
    return false;
}
