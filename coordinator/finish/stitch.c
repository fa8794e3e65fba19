/* Least squares on the differences between lookups at points along the seams (Iwanicki 2013), solved by the
 * simultaneous iteration of tomography (SIRT). Starting from the baked light, that heads for the solution nearest to
 * it. Each texel keeps close to the range of the values round it, so nothing rings or goes negative. */
#include "coordinator/finish/stitch.h"

#include <string.h>

#include "common/grouping.h"
#include "common/parallel.h"
#include "coordinator/finish/planes.h"
#include "coordinator/finish/seams.h"

#define SLACK 0.1f     /* of the least value round a stitch: how far outside their range texels may go */
#define MOMENTUM 0.75f /* the share of a texel's move that is carried into the next round */

enum { STITCHES_A_TEXEL = 2, TAPS = 8 };
enum { ROUNDS = 32, SETTLING_ROUNDS = 4 }; /* the last have no momentum, which would leave texels swinging */

/* A point on a seam: the four texels of each side's lookup. */
struct stitch {
    uint32_t knots[TAPS];
    float weights[TAPS]; /* those of the second side are negative */
    float length;        /* of seam that it stands for, in texels */
};

/* A texel that stitches pull at. */
struct knot {
    vec4 value, pull, low, high;
    uint32_t page, at;
    float grip; /* the weight of all its stitches */
};

struct stitching {
    const struct ground *ground;
    const struct layout *layout;
    uint32_t *const *owners;
    struct planes *pages;
    struct seam *seams;
    struct buckets order; /* of those, by garment */
};

/* Charts that seams join. No other touches its texels. */
struct garment {
    const struct stitching *stitching;
    struct stitch *stitches;
    struct knot *knots;
    uint32_t *table; /* knots by their texel, from 1 */
    size_t stitch_count, knot_count, table_size;
};

/* In texels, on the side that has more. */
static float seam_length(const struct layout *layout, const struct seam *seam)
{
    float length = 0;
    for (int i = 0; i < 2; i++)
        length = greater(length, place_distance(selvage_point(layout, seam->sides[i], 0).place,
                                                selvage_point(layout, seam->sides[i], 1).place));
    return length;
}

static size_t stitches_on(const struct layout *layout, const struct seam *seam)
{
    return 1 + (size_t)(STITCHES_A_TEXEL * seam_length(layout, seam));
}

/* A quarter of a texel from the edge, even if the facet is a sliver: beyond any gap or wall that the seam lies in, and
 * short of the walls that only texels tell of. */
static struct stand stand_beside(const struct stitching *stitching, struct selvage side, float along)
{
    const struct layout *layout = stitching->layout;
    struct stand stand = ground_stand(stitching->ground, selvage_point(layout, side, along).location, side.size);
    stand.position =
        plus_scaled(stand.position, selvage_inward(stitching->ground->scene, layout, side), stand.size / 4);
    return stand;
}

static bool is_open(const struct stitching *stitching, const struct seam *seam, float along)
{
    struct stand one = stand_beside(stitching, seam->sides[0], along),
                 other = stand_beside(stitching, seam->sides[1], along);
    return !ground_stops(stitching->ground, ground_path(stitching->ground, &one, &other));
}

/* Finds a lookup's texels and weights. False if one that matters is not its chart's to change. */
static bool find_taps(const struct stitching *stitching, struct selvage side, float along, uint32_t *texels,
                      float *weights)
{
    const struct uv_triangle *uv_triangle = &stitching->layout->uv_triangles[side.uv_triangle];
    struct page page = stitching->layout->pages[uv_triangle->page];
    vec2 place = selvage_point(stitching->layout, side, along).place;
    float x = clamped(place.x - 0.5f, 0, page.width - 1), y = clamped(place.y - 0.5f, 0, page.height - 1);
    float across = x - floorf(x), down = y - floorf(y), sum = 0;
    uint32_t nearest = (uint32_t)(y + 0.5f) * page.width + (uint32_t)(x + 0.5f);
    for (uint32_t i = 0; i < 4; i++) {
        weights[i] = (i & 1 ? across : 1 - across) * (i / 2 ? down : 1 - down);
        weights[i] = weights[i] > 0x1p-9f ? weights[i] : 0;
        texels[i] = weights[i] > 0 ? ((uint32_t)y + i / 2) * page.width + (uint32_t)x + (i & 1) : nearest;
        if (stitching->owners[uv_triangle->page][texels[i]] != uv_triangle->chart + 1)
            return false;
        sum += weights[i];
    }
    for (int i = 0; i < 4; i++)
        weights[i] /= sum;
    return true;
}

static uint32_t knot_for(struct garment *garment, uint32_t page, uint32_t at)
{
    size_t slot = (((uint64_t)page << 32 | at) * 0x9e3779b97f4a7c15u >> 32) * garment->table_size >> 32;
    for (; garment->table[slot]; slot = slot + 1 < garment->table_size ? slot + 1 : 0) {
        const struct knot *knot = &garment->knots[garment->table[slot] - 1];
        if (knot->page == page && knot->at == at)
            return garment->table[slot] - 1;
    }
    garment->knots[garment->knot_count++] = (struct knot){.page = page, .at = at};
    garment->table[slot] = garment->knot_count;
    return garment->knot_count - 1;
}

static void sew(struct garment *garment, const struct seam *seam)
{
    const struct stitching *stitching = garment->stitching;
    const struct layout *layout = stitching->layout;
    size_t count = stitches_on(layout, seam);
    float length = seam_length(layout, seam) / (float)count;
    for (size_t i = 0; i < count && length > 0; i++) {
        float along = ((float)i + 0.5f) / (float)count;
        struct stitch stitch = {.length = length};
        if (!find_taps(stitching, seam->sides[0], along, stitch.knots, stitch.weights)
            || !find_taps(stitching, seam->sides[1], along, stitch.knots + 4, stitch.weights + 4)
            || !seam_is_smooth(stitching->ground->scene, layout, seam, along) || !is_open(stitching, seam, along))
            continue;
        for (int tap = 0; tap < TAPS; tap++) {
            stitch.knots[tap] =
                knot_for(garment, layout->uv_triangles[seam->sides[tap / 4].uv_triangle].page, stitch.knots[tap]);
            garment->knots[stitch.knots[tap]].grip += 2 * length * stitch.weights[tap];
            stitch.weights[tap] *= tap < 4 ? 1 : -1;
        }
        garment->stitches[garment->stitch_count++] = stitch;
    }
}

/* The slack lets a slope run on to a corner where several charts meet. Beside black there is none. */
static void find_bounds(struct garment *garment)
{
    struct knot *knots = garment->knots;
    for (size_t i = 0; i < garment->stitch_count; i++) {
        const uint32_t *taps = garment->stitches[i].knots;
        vec4 low = knots[taps[0]].value, high = low;
        for (int tap = 1; tap < TAPS; tap++) {
            low = min4(low, knots[taps[tap]].value);
            high = max4(high, knots[taps[tap]].value);
        }
        vec4 slack = min4(plus4(high, scaled4(low, -1)), scaled4(max4(low, scaled4(high, -1)), SLACK));
        slack = max4(slack, (vec4){0});
        low = plus4(low, scaled4(slack, -1));
        high = plus4(high, slack);
        for (int tap = 0; tap < TAPS; tap++) {
            knots[taps[tap]].low = min4(knots[taps[tap]].low, low);
            knots[taps[tap]].high = max4(knots[taps[tap]].high, high);
        }
    }
}

static void tighten(struct garment *garment, float momentum)
{
    struct knot *knots = garment->knots;
    for (size_t i = 0; i < garment->stitch_count; i++) {
        const struct stitch *stitch = &garment->stitches[i];
        vec4 difference = {0};
        for (int tap = 0; tap < TAPS; tap++)
            difference = plus4(difference, scaled4(knots[stitch->knots[tap]].value, stitch->weights[tap]));
        difference = scaled4(difference, -stitch->length);
        for (int tap = 0; tap < TAPS; tap++) {
            struct knot *knot = &knots[stitch->knots[tap]];
            knot->pull = plus4(knot->pull, scaled4(difference, stitch->weights[tap]));
        }
    }
    for (struct knot *knot = knots; knot < knots + garment->knot_count; knot++) {
        vec4 before = knot->value;
        knot->value = min4(max4(plus4(before, scaled4(knot->pull, 1 / knot->grip)), knot->low), knot->high);
        knot->pull = scaled4(plus4(knot->value, scaled4(before, -1)), momentum * knot->grip);
    }
}

static float *knot_texel(const struct garment *garment, const struct knot *knot, int plane)
{
    struct plane image = garment->stitching->pages[knot->page].each[plane];
    return image.values + (size_t)knot->at * image.channels;
}

static void solve(struct garment *garment, int plane)
{
    size_t size = garment->stitching->pages->each[plane].channels * sizeof(float);
    for (struct knot *knot = garment->knots; knot < garment->knots + garment->knot_count; knot++) {
        memcpy(&knot->value, knot_texel(garment, knot, plane), size);
        knot->low = knot->high = knot->value;
    }
    find_bounds(garment);
    for (int round = 0; round < ROUNDS; round++)
        tighten(garment, round < ROUNDS - SETTLING_ROUNDS ? MOMENTUM : 0);
    for (const struct knot *knot = garment->knots; knot < garment->knots + garment->knot_count; knot++)
        memcpy(knot_texel(garment, knot, plane), &knot->value, size);
}

static void stitch_garments(void *context, size_t first, size_t end)
{
    const struct stitching *stitching = context;
    for (const uint32_t *start = stitching->order.starts + first; start < stitching->order.starts + end; start++) {
        size_t most = 0;
        for (size_t i = start[0]; i < start[1]; i++)
            most += stitches_on(stitching->layout, &stitching->seams[stitching->order.items[i]]);
        struct garment garment = {.stitching = stitching, .table_size = TAPS * most + 1};
        garment.stitches = allocate(most, sizeof *garment.stitches);
        garment.knots = allocate(TAPS * most, sizeof *garment.knots);
        garment.table = allocate(garment.table_size, sizeof *garment.table);
        for (size_t i = start[0]; i < start[1]; i++)
            sew(&garment, &stitching->seams[stitching->order.items[i]]);
        for (int plane = 0; plane < stitching->pages->count; plane++)
            solve(&garment, plane);
        free(garment.stitches);
        free(garment.knots);
        free(garment.table);
    }
}

/* Sorts the seams by garment. Returns how many there are, with those of one chart and no seam. */
static size_t gather_garments(struct stitching *stitching, size_t seam_count)
{
    const struct uv_triangle *uv_triangles = stitching->layout->uv_triangles;
    size_t charts = 0;
    for (size_t i = 0; i < stitching->layout->uv_triangle_count; i++)
        charts = uv_triangles[i].chart < charts ? charts : uv_triangles[i].chart + 1;
    uint32_t *garments = sets_create(charts), *keys = allocate(seam_count, sizeof *keys);
    const struct seam *seams = stitching->seams;
    for (size_t i = 0; i < seam_count; i++)
        sets_join(garments, uv_triangles[seams[i].sides[0].uv_triangle].chart,
                  uv_triangles[seams[i].sides[1].uv_triangle].chart);
    size_t count = sets_number(garments, charts);
    for (size_t i = 0; i < seam_count; i++)
        keys[i] = garments[uv_triangles[seams[i].sides[0].uv_triangle].chart];
    stitching->order = buckets_sort(keys, seam_count, count);
    free(garments);
    free(keys);
    return count;
}

void stitch_seams(const struct ground *ground, const struct layout *layout, uint32_t *const *owners,
                  struct lightmaps *lightmaps)
{
    struct stitching stitching = {.ground = ground, .layout = layout, .owners = owners};
    stitching.pages = allocate(lightmaps->page_count, sizeof *stitching.pages);
    for (size_t i = 0; i < lightmaps->page_count; i++)
        stitching.pages[i] = lightmap_planes(&lightmaps->pages[i]);
    size_t count;
    stitching.seams = find_seams(ground->scene, layout, &count);
    size_t garments = gather_garments(&stitching, count);
    parallel_for(garments, 4, stitch_garments, &stitching);
    free(stitching.pages);
    free(stitching.seams);
    buckets_free(&stitching.order);
}
