/* Quantises a BVH: rounds its boxes outwards onto a 16-bit grid over the scene, which halves the size of a node. */
#include <assert.h>
#include <string.h>

#include "common/box.h"
#include "kernels/ray.h"
#include "kernels/surface.h"
#include "worker/opencl/bvh.h"

/* Added to each side of a box, in grid units. It is many times what a ray's origin and inverse direction round by. */
static const float MARGIN = 0.125f;

/* The grid covers every vertex and probe, so all rays start inside it, but for a small lift off a curved surface. */
static void fit_grid(const struct scene *scene, struct bvh_summary *summary)
{
    vec3 low = splat(FAR), high = splat(-FAR);
    for (uint32_t i = 0; i < scene->vertex_count + scene->probe_count; i++) {
        vec3 point = i < scene->vertex_count ? scene->positions[i] : scene->probes[i - scene->vertex_count];
        low = min3(low, point), high = max3(high, point);
    }
    float side = largest(minus(high, low)), border = 0x1p-10f * (side + largest(max3(abs3(low), abs3(high))));
    summary->grid_origin = minus(low, splat(border));
    summary->grid_scale = (GRID_END - GRID_START) / (side + 2 * border);
}

static uint32_t grid_bits(double place)
{
    float rounded = (float)place;
    uint32_t bits;
    memcpy(&bits, &rounded, sizeof bits);
    return bits - GRID_START_BITS;
}

static uint32_t round_outwards(float low, float high, float origin, float scale)
{
    uint32_t from = grid_bits(GRID_START + ((double)low - origin) * scale - MARGIN) >> GRID_SHIFT;
    uint32_t to = (grid_bits(GRID_START + ((double)high - origin) * scale + MARGIN) >> GRID_SHIFT) + 1;
    return from | to << 16;
}

static struct grid_child grid_child(const struct bvh_summary *summary, vec3 low, vec3 high, int32_t link)
{
    vec3 origin = summary->grid_origin;
    float scale = summary->grid_scale;
    return (struct grid_child){round_outwards(low.x, high.x, origin.x, scale),
                               round_outwards(low.y, high.y, origin.y, scale),
                               round_outwards(low.z, high.z, origin.z, scale), link};
}

/* A grid unit is two cells. A box that is only a few cells wide grows so much that many more rays would enter it. */
bool device_bvh_suits_grid(const struct scene *scene)
{
    enum { FEWEST_UNITS = 2, SAMPLED_TRIANGLES = 4093 };
    if (scene->instance_count)
        return false;
    struct bvh_summary grid;
    fit_grid(scene, &grid);
    uint32_t count = 0, swollen = 0;
    for (size_t i = 0; i < scene->triangle_count; i += scene->triangle_count / SAMPLED_TRIANGLES + 1, count++) {
        struct corners corners = corners_of(scene, i);
        struct box box = box_around(corners.a, corners.b, corners.c, 0);
        swollen += largest(minus(box.high, box.low)) * grid.grid_scale < FEWEST_UNITS;
    }
    return 3 * swollen <= count;
}

void device_bvh_quantise(const struct scene *scene, struct device_bvh *bvh)
{
    fit_grid(scene, &bvh->summary);
    const struct exact_node *nodes = (const struct exact_node *)bvh->nodes.data;
    size_t count = bvh->nodes.size / sizeof *nodes;
    assert(!bvh->quantised);
    bvh->quantised = true;
    struct grid_child *children = allocate(2 * count, sizeof *children);
    for (size_t i = 0; i < count; i++) {
        vec4 x = nodes[i].x, y = nodes[i].y, z = nodes[i].z;
        children[2 * i] = grid_child(&bvh->summary, (vec3){x.x, y.x, z.x}, (vec3){x.y, y.y, z.y}, nodes[i].links[0]);
        children[2 * i + 1] =
            grid_child(&bvh->summary, (vec3){x.z, y.z, z.z}, (vec3){x.w, y.w, z.w}, nodes[i].links[1]);
    }
    free(bvh->nodes.data);
    bvh->nodes = (struct bytes){(unsigned char *)children, 2 * count * sizeof *children};
}
