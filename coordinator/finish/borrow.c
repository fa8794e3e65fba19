/* A texel looks down on its surroundings from a little way out, so it finds only lenders on its own side of every wall.
 * Those that face as it does say what light to expect there, and it moves towards that as far as its own noise
 * outweighs their disagreement (empirical Bayes). With enough samples nothing moves. */
#include "coordinator/finish/borrow.h"

#include "common/parallel.h"
#include "coordinator/finish/ledger.h"

enum { LOOKS = 12 };

#define LOOKOUT_HEIGHT 2.0f /* texels */
#define LOOKOUT_RADIUS 4.0f
#define LEAST_LIKENESS 0.5f /* the cosine between normals */
#define QUIET_ERROR 0.04f   /* relative; a texel with less borrows nothing */
#define WELL_MIXED 0.06f    /* nor does one with less than this share of its variance left */
#define LOCAL_VARIETY 0.25f /* relative: how much true light differs from its surroundings' */

struct borrowing {
    const struct plot *plot;
    const struct finder *finder;
    const struct guide *guide;
    const uint8_t *states;
    const struct signal *signal;
    struct loans loans;
};

/* The open texel of this page that a ray meets the front of, or NULL. */
static const struct anchor *texel_seen(const struct borrowing *borrowing, struct ray ray)
{
    const struct plot *plot = borrowing->plot;
    struct hit hit = ground_closest(plot->ground, ray);
    if (hit.triangle == NONE || ground_hit_back(plot->ground, ray, hit))
        return NULL;
    const struct uv_triangle *uv_triangle =
        finder_facet(borrowing->finder, (struct surface_point){hit.triangle, hit.barycentrics});
    if (!uv_triangle || uv_triangle->page != plot->layout->tiles[plot->first_tile].page)
        return NULL;
    vec2 place = facet_place(uv_triangle, hit.barycentrics);
    const struct anchor *anchor = plot_anchor(plot, (int)place.x, (int)place.y);
    bool open =
        anchor && anchor->chart == uv_triangle->chart && borrowing->states[anchor - plot->anchors] == TEXEL_BAKED;
    return open ? anchor : NULL;
}

/* Weighted sums over the lenders. */
struct loan {
    vec4 light;    /* with their raw variance in w */
    float squares; /* of their brightness, less its noise */
    float weight;
};

static void add_lender(struct loan *loan, const struct signal *signal, size_t at, float weight)
{
    loan->light = plus4(loan->light, scaled4(signal->terms[at], weight));
    loan->squares += weight * (square(brightness(xyz(signal->terms[at]))) - signal->variances[at]);
    loan->weight += weight;
}

static struct loan look_round(const struct borrowing *borrowing, size_t at)
{
    const struct plot *plot = borrowing->plot;
    const struct stand *stand = &plot->anchors[at].stand;
    const vec3 *normals = borrowing->guide->normals;
    struct frame frame = frame_about(stand->normal);
    struct ray ray = ground_ray(plot->ground, stand, scaled(stand->normal, stand->size), 2 * LOOKOUT_HEIGHT);
    struct hit ceiling = ground_closest(plot->ground, ray);
    float height = ceiling.triangle == NONE ? LOOKOUT_HEIGHT : ceiling.distance / 2;
    ray.origin = plus_scaled(ray.origin, ray.direction, height);
    ray.t_max = 2;

    struct loan loan = {0};
    add_lender(&loan, borrowing->signal, at, 1);
    for (int i = 0; i < LOOKS; i++) {
        float radius = LOOKOUT_RADIUS * sqrtf((i + 0.5f) / LOOKS), turn = 2.3999632f * i;
        ray.direction =
            scaled(from_frame(frame, (vec3){radius * cosf(turn), radius * sinf(turn), -height}), stand->size);
        const struct anchor *lender = texel_seen(borrowing, ray);
        float likeness = lender ? dot3(normals[lender - plot->anchors], normals[at]) : 0;
        if (likeness > LEAST_LIKENESS)
            add_lender(&loan, borrowing->signal, lender - plot->anchors,
                       (likeness - LEAST_LIKENESS) / (1 - LEAST_LIKENESS));
    }
    return loan;
}

static void borrow(const struct borrowing *borrowing, size_t at)
{
    vec4 own = borrowing->loans.light[at] = borrowing->signal->terms[at];
    float variance = borrowing->signal->variances[at];
    borrowing->loans.shares[at] = 0;
    if (variance <= greater(square(QUIET_ERROR * brightness(xyz(own))), WELL_MIXED * own.w) || !(own.w > 0)
        || borrowing->states[at] == TEXEL_BURIED || !(borrowing->plot->anchors[at].stand.size > 0))
        return;
    struct loan loan = look_round(borrowing, at);
    vec4 expected = scaled4(loan.light, 1 / loan.weight);
    float level = square(brightness(xyz(expected)));
    float variety = square(LOCAL_VARIETY) * level + greater(loan.squares / loan.weight - level, 0);

    /* A texel that no rare bright path has reached is darker than it should be and does not know it. */
    float noise = variance / own.w * greater(own.w, expected.w);
    float share = noise / (noise + variety);
    if (share > 0) {
        borrowing->loans.light[at] = plus4(scaled4(own, 1 - share), scaled4(expected, share));
        borrowing->loans.shares[at] = share;
    }
}

static void borrow_run(void *context, size_t first, size_t end)
{
    const struct borrowing *borrowing = context;
    for (size_t at = first; at < end; at++)
        borrow(borrowing, at);
}

void borrow_light(const struct plot *plot, const struct finder *finder, const struct guide *guide,
                  const uint8_t *states, struct signal *signal)
{
    size_t area = (size_t)plot->width * plot->height;
    struct borrowing borrowing = {plot, finder, guide, states, signal, {signal->next_terms, signal->next_variances}};
    parallel_for(area, 1 << 12, borrow_run, &borrowing);
    settle_loans(plot, states, signal->terms, borrowing.loans);
    signal->next_terms = signal->terms;
    signal->terms = borrowing.loans.light;
}
