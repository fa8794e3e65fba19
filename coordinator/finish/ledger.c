/* A texel that a rare bright path has reached is the noisiest, and so gives up the most. Left at that, light is lost.
 * Each texel's loss goes to the corners of a coarse grid in space, and comes back from there as a factor on the light
 * round about, most of all on that of other borrowers. A factor changes smoothly, and brings no light through a wall.
 */
#include "coordinator/finish/ledger.h"

#include <string.h>

#include "common/parallel.h"

#define CELL_SIDE 16.0f   /* texels */
#define QUIET_STAKE 0.02f /* that of a texel which borrowed nothing: many of them can still pay for a speck */

enum { TEXELS_AN_ACCOUNT = 16, CORNERS = 8 };
enum { BOOKS = 8 }; /* each for a band of the page, so that sums do not depend on the number of threads */

struct account {
    vec3 loss, stakes; /* light times area */
};

struct ledger {
    const struct plot *plot;
    const uint8_t *states;
    const vec4 *before;
    struct loans loans;
    float cells_a_unit;
    size_t band;          /* texels */
    size_t account_count; /* they go by a hash of their corners; those that collide are settled together */
    struct account *books[BOOKS];
    vec3 *rates; /* each account's loss over its stakes, in all books */
};

/* The corners of the cell that a texel is in. */
struct cell {
    uint32_t accounts[CORNERS];
    float weights[CORNERS];
};

static float area_of(const struct ledger *ledger, size_t at)
{
    const struct anchor *anchor = &ledger->plot->anchors[at];
    return ledger->states[at] == TEXEL_BURIED ? 0
                                              : square(anchor->stand.size * ledger->cells_a_unit) * anchor->coverage;
}

static inline struct cell cell_of(const struct ledger *ledger, size_t at)
{
    static const uint64_t mixers[3] = {0x9e3779b97f4a7c15u, 0xc2b2ae3d27d4eb4fu, 0x165667b19e3779f9u};
    uint64_t hashes[CORNERS] = {0};
    struct cell cell = {.weights = {1}};
    for (uint32_t axis = 0, count = 1; axis < 3; axis++, count *= 2) {
        float place = clamped(component(ledger->plot->anchors[at].stand.position, axis) * ledger->cells_a_unit,
                              -0x1p60f, 0x1p60f);
        float first = floorf(place);
        for (uint32_t i = 0; i < count; i++) {
            hashes[i] += (uint64_t)(int64_t)first * mixers[axis];
            hashes[count + i] = hashes[i] + mixers[axis];
            cell.weights[count + i] = cell.weights[i] * (place - first);
            cell.weights[i] -= cell.weights[count + i];
        }
    }
    for (int i = 0; i < CORNERS; i++)
        cell.accounts[i] = (hashes[i] >> 32) * ledger->account_count >> 32;
    return cell;
}

static float stake_of(const struct ledger *ledger, size_t at)
{
    return ledger->loans.shares[at] + QUIET_STAKE;
}

static bool takes_part(const struct ledger *ledger, size_t at)
{
    return largest(xyz(ledger->loans.light[at])) > 0 && area_of(ledger, at) > 0;
}

static void keep_book(void *context, size_t first, size_t end)
{
    struct ledger *ledger = context;
    struct account *book = ledger->books[first / ledger->band] = reallocate(NULL, ledger->account_count, sizeof *book);
    memset(book, 0, ledger->account_count * sizeof *book); /* fresh zero pages fault twice if they are read first */
    for (size_t at = first; at < end; at++) {
        if (!takes_part(ledger, at))
            continue;
        vec3 light = xyz(ledger->loans.light[at]);
        vec3 loss = scaled(minus(xyz(ledger->before[at]), light), area_of(ledger, at));
        vec3 stake = scaled(light, stake_of(ledger, at) * area_of(ledger, at));
        struct cell cell = cell_of(ledger, at);
        for (int i = 0; i < CORNERS; i++) {
            struct account *account = &book[cell.accounts[i]];
            account->loss = plus_scaled(account->loss, loss, cell.weights[i]);
            account->stakes = plus_scaled(account->stakes, stake, cell.weights[i]);
        }
    }
}

static float rate_of(float loss, float stakes)
{
    return stakes > 0 ? loss / stakes : 0;
}

static void find_rates(void *context, size_t first, size_t end)
{
    const struct ledger *ledger = context;
    for (size_t i = first; i < end; i++) {
        vec3 loss = {0}, stakes = {0};
        for (int book = 0; book < BOOKS && ledger->books[book]; book++) {
            loss = plus(loss, ledger->books[book][i].loss);
            stakes = plus(stakes, ledger->books[book][i].stakes);
        }
        ledger->rates[i] = (vec3){rate_of(loss.x, stakes.x), rate_of(loss.y, stakes.y), rate_of(loss.z, stakes.z)};
    }
}

static void pay_out(void *context, size_t first, size_t end)
{
    const struct ledger *ledger = context;
    for (size_t at = first; at < end; at++) {
        vec4 *light = &ledger->loans.light[at];
        if (!takes_part(ledger, at))
            continue;
        struct cell cell = cell_of(ledger, at);
        vec3 factor = splat(1);
        for (int i = 0; i < CORNERS; i++)
            factor = plus_scaled(factor, ledger->rates[cell.accounts[i]], cell.weights[i] * stake_of(ledger, at));
        *light = with_w(product(xyz(*light), max3(factor, splat(0))), light->w);
    }
}

/* Of the texels that borrowed; 0 if none did. */
static float mean_size(const struct plot *plot, const float *shares)
{
    double sizes = 0, count = 0;
    for (size_t at = 0; at < (size_t)plot->width * plot->height; at++)
        if (shares[at] > 0) {
            sizes += plot->anchors[at].stand.size;
            count++;
        }
    return count ? sizes / count : 0;
}

void settle_loans(const struct plot *plot, const uint8_t *states, const vec4 *before, struct loans loans)
{
    size_t area = (size_t)plot->width * plot->height, count = area / TEXELS_AN_ACCOUNT + 1;
    float size = mean_size(plot, loans.shares);
    if (!(size > 0))
        return;
    struct ledger ledger = {plot,
                            states,
                            before,
                            loans,
                            1 / (CELL_SIDE * size),
                            area / BOOKS + 1,
                            count,
                            .rates = allocate(count, sizeof(vec3))};
    parallel_for(area, ledger.band, keep_book, &ledger);
    parallel_for(count, 1 << 12, find_rates, &ledger);
    parallel_for(area, 1 << 14, pay_out, &ledger);
    for (int book = 0; book < BOOKS; book++)
        free(ledger.books[book]);
    free(ledger.rates);
}
