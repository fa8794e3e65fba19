/* A cell grows only between neighbours that a ray joins, so its light never crosses a wall. */
#include "common/survey/cache_cells.h"

#include "kernels/random.h"

enum { SQUARE_AREA = CELL_SQUARE * CELL_SQUARE };

#define MIN_NORMAL_COSINE 0.8f /* between a cell's first texel and any other */

/* An aligned square of texels. A set of its places has a bit for each, row by row. */
struct square {
    const struct gbuffer *gbuffer;
    int left, top;
};

static size_t offset_of(struct square square, int place)
{
    return gbuffer_offset(square.gbuffer, square.left + place % CELL_SQUARE, square.top + place / CELL_SQUARE);
}

/* Returns the places among `open` that are connected to the first of them, and face as it does. */
static unsigned flood(struct square square, unsigned open)
{
    static const int steps[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    const struct gbuffer_texel *texels = square.gbuffer->texels;
    vec3 normal = texels[offset_of(square, __builtin_ctz(open))].point.normal;
    unsigned found = open & -open;
    for (unsigned waiting = found; waiting;) {
        int place = __builtin_ctz(waiting), x = place % CELL_SQUARE, y = place / CELL_SQUARE;
        waiting &= waiting - 1;
        for (int side = 0; side < 4; side++) {
            unsigned column = x + steps[side][0], row = y + steps[side][1], next = row * CELL_SQUARE + column;
            if (column < CELL_SQUARE && row < CELL_SQUARE && (open & ~found) >> next & 1
                && gbuffer_adjacency(square.gbuffer, square.left + x, square.top + y, side) == ADJACENCY_OPEN
                && dot3(texels[offset_of(square, (int)next)].point.normal, normal) > MIN_NORMAL_COSINE)
                found |= 1u << next, waiting |= 1u << next;
        }
    }
    return found;
}

/* A texel is a candidate with the probability of its coverage, so anchors are spread evenly over the surface. */
static uint8_t cell_flags(struct square square, int place, unsigned cell)
{
    const struct gbuffer_texel *texel = &square.gbuffer->texels[offset_of(square, place)];
    bool is_candidate = to_fraction(hash(texel->index)) < texel->coverage;
    return cell << VALIDITY_CELL_SHIFT | (is_candidate ? VALIDITY_CANDIDATE : 0);
}

/* A quad has one entry, so it goes to the cell that has most of it, and its other texels stay out of the cache. */
static void mark_square(struct square square, unsigned open, struct texel_validity *validities)
{
    unsigned cells[MOST_SQUARE_CELLS], count = 0;
    for (; open && count < MOST_SQUARE_CELLS; open &= ~cells[count++])
        cells[count] = flood(square, open);
    for (unsigned quad = 0; count && quad < 4; quad++) {
        unsigned places = quad_places(quad), best = 0;
        for (unsigned cell = 1; cell < count; cell++)
            if (__builtin_popcount(cells[cell] & places) > __builtin_popcount(cells[best] & places))
                best = cell;
        for (places &= cells[best]; places; places &= places - 1)
            validities[offset_of(square, __builtin_ctz(places))].flags |=
                cell_flags(square, __builtin_ctz(places), best + 1);
    }
}

void mark_cache_cells(const struct gbuffer *gbuffer, struct texel_box block, const bool *cacheable,
                      struct texel_validity *validities)
{
    for (int top = block.top; top < block.bottom; top += CELL_SQUARE)
        for (int left = block.left; left < block.right; left += CELL_SQUARE) {
            struct square square = {gbuffer, left, top};
            unsigned open = 0;
            for (int place = 0; place < SQUARE_AREA; place++)
                open |= (unsigned)cacheable[offset_of(square, place)] << place;
            mark_square(square, open, validities);
        }
}
